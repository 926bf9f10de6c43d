#include "engine/cli/command.h"

#include <stdio.h>

#include "base/buffer.h"
#include "base/sensitive.h"
#include "base/text.h"

enum { LARGEST_COUNT = 1000000 };

const char *option_text(const Invocation *call, const char *name)
{
    for (size_t i = call->option_count; i-- > 0;) {
        if (text_equal(call->options[i].name, name))
            return call->options[i].value;
    }
    return NULL;
}

bool option_flag(const Invocation *call, const char *name)
{
    return option_text(call, name) != NULL;
}

bool option_count(const Invocation *call, const char *name, int64_t *out, Error *err)
{
    const char *text = option_text(call, name);

    if (text && (!text_to_integer(text, out) || *out < 1 || *out > LARGEST_COUNT))
        return error_set(err, ERROR_CONFIG, "--%s takes a whole number from 1 to %d, not \"%s\"",
                         name, LARGEST_COUNT, text);
    return true;
}

ExitStatus command_fail(ExitStatus status, const char *format, ...)
{
    SCOPED(buffer_release) Buffer message = {0};
    SCOPED(buffer_release) Buffer plain = {0};
    va_list list;

    va_start(list, format);
    buffer_vprintf(&message, format, list);
    va_end(list);
    sensitive_add_plain(&plain, buffer_text(&message));
    fflush(stdout);
    fprintf(stderr, "nightjar: %s\n", buffer_text(&plain));
    return status;
}
