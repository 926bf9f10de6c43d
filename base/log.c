#include "base/log.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log_file.h"
#include "base/secret.h"
#include "base/sensitive.h"
#include "base/zone.h"

static bool is_capped;

void log_set_cap(void)
{
    is_capped = true;
}

void log_trim(void)
{
    if (is_capped)
        log_file_append(STDERR_FILENO, "", 0);
}

PRINTF_LIKE(2, 0) static void write_line(const char *level, const char *format, va_list list)
{
    SCOPED(buffer_release) Buffer message = {0};
    SCOPED(buffer_release) Buffer allowed = {0};
    SCOPED(buffer_release) Buffer line = {0};
    int64_t now_ms = clock_now_ms();

    buffer_vprintf(&message, format, list);
    sensitive_add_plain(&allowed, buffer_text(&message));
    buffer_printf(&line, "%.19s.%03dZ %s", zone_rfc3339("UTC", now_ms).text,
                  (int)(now_ms % SECOND_MS), level);
    secret_mask(&line, buffer_text(&allowed));
    buffer_add_char(&line, '\n');
    if (is_capped)
        log_file_append(STDERR_FILENO, line.bytes, line.size);
    else
        fputs(buffer_text(&line), stderr);
}

void log_info(const char *format, ...)
{
    va_list list;

    va_start(list, format);
    write_line("", format, list);
    va_end(list);
}

void log_warning(const char *format, ...)
{
    va_list list;

    va_start(list, format);
    write_line("warning: ", format, list);
    va_end(list);
}

void log_error(const char *format, ...)
{
    va_list list;

    va_start(list, format);
    write_line("error: ", format, list);
    va_end(list);
}
