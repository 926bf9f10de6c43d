#include "tasks/warehouses/snowflake/comparison.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* As the format TME has it: 0E0, 1E-2, -1.2391E1. */
static Label write_float(double number)
{
    Label text;

    if (!isfinite(number))
        return label_printf("%s", isnan(number) ? "NaN" : number > 0 ? "inf" : "-inf");
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        text = label_printf("%.*E", digits - 1, number);
        if (strtod(text.text, NULL) == number)
            break;
    }

    const char *exponent = strchr(text.text, 'E');
    Value digits = compared_text((Value){text.text, (size_t)(exponent - text.text)}, TYPE_DECIMAL,
                                 TYPE_DECIMAL, NULL, NULL);
    return label_printf("%.*sE%ld", (int)digits.size, digits.bytes, strtol(exponent + 1, NULL, 10));
}

/* Of a text that has a point. */
static const char *without_trailing_zeros(Arena *arena, const char *text)
{
    return arena_printf(arena, "RTRIM(RTRIM(%s, '0'), '.')", text);
}

static const char *time_text(Arena *arena, const char *value)
{
    return without_trailing_zeros(
        arena, arena_printf(arena, "TO_VARCHAR(%s, 'YYYY-MM-DD HH24:MI:SS.FF9')", value));
}

static const char *text(Arena *arena, const char *value, const TableColumn *column, TypeKind kind)
{
    const char *plain = arena_printf(arena, "TO_VARCHAR(%s)", value);

    switch (kind) {
    case TYPE_UNKNOWN:
    case TYPE_TEXT:
        return column->type.kind == TYPE_TEXT ? value : plain;
    case TYPE_DECIMAL:
        return column->type.scale > 0 ? without_trailing_zeros(arena, plain) : plain;
    case TYPE_FLOAT:
        return arena_printf(arena, "TO_VARCHAR(%s, 'TME')", value);
    case TYPE_DATE:
        return arena_printf(arena, "TO_VARCHAR(%s, 'YYYY-MM-DD')", value);
    case TYPE_TIMESTAMP:
        return time_text(arena, value);
    case TYPE_TIMESTAMPTZ:
        return arena_printf(
            arena, "(%s || '+00:00')",
            time_text(arena, arena_printf(arena, "CONVERT_TIMEZONE('UTC', %s)", value)));
    case TYPE_BYTES:
        return arena_printf(arena, "BASE64_ENCODE(%s)", value);
    case TYPE_INTEGER:
    case TYPE_BOOLEAN:
        break;
    }
    return plain;
}

const ComparisonDialect snowflake_comparison = {
    .text = text,
    .write_float = write_float,
    .byte_length = "OCTET_LENGTH(%s)",
    .digest = "SHA2(%s, 256)",
    .sum_of_hex = "SUM(TO_NUMBER(%s, 'XXXXXXXXXXXXXXX'))",
    .evaluate_once = "",
    .max_listed_keys = 16000, /* A list may have 16,384 items. */
};
