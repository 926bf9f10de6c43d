#include "tasks/rows/normalise/types.h"

#include <stdio.h>

bool value_refuse(Error *err, Value value, const char *format, ...)
{
    char fault[sizeof err->message / 2];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    return error_set(err, ERROR_DATA, "%s %s", value_excerpt(value).text, fault);
}
