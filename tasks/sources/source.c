#include "tasks/sources/source.h"

void source_release(Source **source)
{
    if (*source)
        (*source)->driver->close(*source);
    *source = NULL;
}
