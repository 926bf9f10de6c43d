#include "engine/dag/graph/state.h"

void builder_complain(Builder *builder, Complaint complaint, const char *format, ...)
{
    SCOPED(buffer_release) Buffer message = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    complaint.message = buffer_text(&message);
    builder->complaints++;
    builder->listener(builder->context, &complaint);
}
