#include "tasks/warehouses/postgres/comparison.h"

#include "base/text.h"

static bool respells(const TableColumn *column)
{
    if (column->type.kind != TYPE_TEXT)
        return column->type.kind == TYPE_UNKNOWN;
    return !text_equal(column->declared, "text") &&
           !text_starts_with(column->declared, "character varying");
}

/* As a source reads it: a cast would take the padding off a char(n), and add a mask to an inet. IS
 * NULL would be true of a record whose fields are all NULL. */
static const char *output_text(Arena *arena, const char *value)
{
    return arena_printf(arena, "CASE WHEN num_nulls(%s) = 0 THEN concat(%s) END", value, value);
}

/* A real is widened through its shortest text, as it was when it was loaded. */
static const char *float_text(Arena *arena, const char *value, const TableColumn *column)
{
    if (!text_equal(column->declared, "double precision"))
        value = arena_printf(arena, "%s::text::float8", value);
    return arena_printf(arena,
                        "CASE WHEN abs(%s) < 'Infinity'"
                        "     THEN ltrim(to_char(%s + 0, '9.9999999999999999EEEE'))"
                        "     ELSE replace(lower(%s::text), 'infinity', 'inf') END",
                        value, value, value);
}

/* The session's zone is UTC. A time that has no canonical text, such as infinity, is read as it
 * is. */
static const char *instant_text(Arena *arena, const char *value)
{
    return arena_printf(arena,
                        "(%s::text || CASE WHEN %s >= '0001-01-01' AND %s < '10000-01-01'"
                        "                  THEN ':00' ELSE '' END)",
                        value, value, value);
}

static const char *text(Arena *arena, const char *value, const TableColumn *column, TypeKind kind)
{
    switch (kind) {
    case TYPE_UNKNOWN:
    case TYPE_TEXT:
        /* replace() refuses a nondeterministic collation. */
        return arena_printf(arena, "(%s COLLATE \"C\")",
                            respells(column) ? output_text(arena, value) : value);
    case TYPE_DECIMAL:
        return arena_printf(
            arena,
            "CASE WHEN scale(%s) > 0 THEN rtrim(rtrim(%s::text, '0'), '.') ELSE %s::text END",
            value, value, value);
    case TYPE_FLOAT:
        return float_text(arena, value, column);
    case TYPE_TIMESTAMPTZ:
        return instant_text(arena, value);
    case TYPE_BYTES:
        return arena_printf(arena, "replace(encode(%s, 'base64'), chr(10), '')", value);
    case TYPE_INTEGER:
    case TYPE_BOOLEAN:
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
        break;
    }
    return arena_printf(arena, "%s::text", value);
}

const ComparisonDialect postgres_comparison = {
    .text = text,
    .write_float = float_scientific,
    .byte_length = "octet_length(%s)",
    .digest = "encode(sha256(convert_to(%s, 'UTF8')), 'hex')",
    .sum_of_hex = "sum(('x' || %s)::bit(60)::bigint)",
    .evaluate_once = " OFFSET 0",
    .max_listed_keys = 250000,
    .respells = respells,
};
