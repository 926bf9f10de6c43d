#include "tasks/sources/source.h"

#include "tasks/drivers.h"

extern const SourceDriver database_source;
extern const SourceDriver file_source;

const SourceDriver *source_driver_for(const Connection *connection)
{
    return drivers_for(connection->url).database ? &database_source : &file_source;
}

void source_release(Source **source)
{
    if (*source)
        (*source)->driver->close(*source);
    *source = NULL;
}
