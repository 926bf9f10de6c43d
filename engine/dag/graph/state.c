#include "engine/dag/graph/state.h"

void builder_report(Builder *builder, GraphError error, const char *format, ...)
{
    SCOPED(buffer_release) Buffer message = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    error.message = buffer_text(&message);
    builder->error_count++;
    builder->listener(builder->context, &error);
}
