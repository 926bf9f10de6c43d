#include "nightjar/table.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

static const char *const step_names[] = {
    [STEP_EXTRACT] = "extract",          [STEP_TRANSFER] = "transfer", [STEP_STAGE] = "stage",
    [STEP_VALIDATE] = "validate-counts", [STEP_PUBLISH] = "publish",
};

static const char *const type_names[] = {
    [TYPE_UNKNOWN] = "unknown",         [TYPE_TEXT] = "text",   [TYPE_INTEGER] = "integer",
    [TYPE_DECIMAL] = "decimal",         [TYPE_FLOAT] = "float", [TYPE_BOOLEAN] = "boolean",
    [TYPE_TIMESTAMP] = "timestamp",     [TYPE_DATE] = "date",   [TYPE_BYTES] = "bytes",
    [TYPE_TIMESTAMPTZ] = "timestamptz",
};

const char *step_name(Step step)
{
    return step_names[step];
}

bool step_named(const char *name, Step *out)
{
    int found = text_index(name, step_names, COUNT_OF(step_names));

    if (found >= 0)
        *out = (Step)found;
    return found >= 0;
}

/* `compact` is in lower case, without spaces. */
static bool parse_decimal(const char *compact, ColumnType *out)
{
    char precision[3] = "";
    char scale[3] = "0";
    int length = 0;
    int64_t digits;
    int64_t fraction;

    sscanf(compact, "decimal(%2[0-9],%2[0-9])%n", precision, scale, &length);
    if (length == 0)
        sscanf(compact, "decimal(%2[0-9])%n", precision, &length);
    if (length == 0 || compact[length] || !text_to_integer(precision, &digits) ||
        !text_to_integer(scale, &fraction))
        return false;
    *out = (ColumnType){TYPE_DECIMAL, (int)digits, (int)fraction};
    return digits >= 1 && digits <= DECIMAL_MAX_PRECISION && fraction <= digits;
}

bool column_type_parse(const char *text, ColumnType *out, Error *err)
{
    SCOPED(buffer_release) Buffer compact = {0};

    for (const char *at = text; *at; at++) {
        if (*at != ' ')
            buffer_add_char(&compact, (char)tolower((unsigned char)*at));
    }

    int kind = text_index(buffer_text(&compact), type_names, COUNT_OF(type_names));

    if (kind > TYPE_UNKNOWN) {
        *out = (ColumnType){.kind = (TypeKind)kind};
        return true;
    }
    if (!text_starts_with(buffer_text(&compact), "decimal("))
        return error_set(err, ERROR_CONFIG,
                         "\"%s\" is not a type; use text, integer, decimal(p,s), float, boolean, "
                         "date, timestamp, timestamptz or bytes",
                         text);
    if (!parse_decimal(buffer_text(&compact), out))
        return error_set(err, ERROR_CONFIG,
                         "\"%s\" is not a type; decimal(p,s) takes 1 to %d digits in all (p), of "
                         "which s follow the point",
                         text, DECIMAL_MAX_PRECISION);
    return true;
}

Label column_type_label(ColumnType type)
{
    if (type.kind == TYPE_DECIMAL && type.precision > 0)
        return label_printf("decimal(%d,%d)", type.precision, type.scale);
    return label_printf("%s", type_names[type.kind]);
}
