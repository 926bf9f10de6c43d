/* A cast rounds, cuts and drops parts of a value without a word, and each type in its own way. So
 * no type is trusted: the value is cast, read back, and compared with what was staged. */
#include "tasks/warehouses/postgres/read_back.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

/* In the conditions below, <given> is the staged text and <stored> is how it reads back. */

/* The numbers, words and marks of a text, without what is only spelling: letter case, quotes, white
 * space that ends no field, the T after a date, and zeros before a number or after its fraction. */
#define TOKENS_OF(text)                                                                            \
    "SELECT coalesce(token[1] || rtrim(rtrim(coalesce(token[2], ''), '0'), '.'), token[3])"        \
    "  FROM regexp_matches("                                                                       \
    "       lower(regexp_replace(" text ", '([0-9]{4}-[0-9-]{5})T([0-9])', '\\1 \\2', 'g')),"      \
    "       '0*([0-9]+)(\\.[0-9]+)?|([[:alpha:]]+|\\\\.|[^[:space:]\"]| (?= *(?:\"[,)}]|[,)])))'," \
    "       'g') AS token"

/* The rule for any type: it may add to a text, as 10:00 becomes 10:00:00, but drop nothing. */
#define NOTHING_IS_DROPPED                                                                         \
    "NOT EXISTS (" TOKENS_OF("<given>") " EXCEPT ALL " TOKENS_OF("<stored>") ")"

/* Text has no other spelling, but for the blanks with which char(n) pads it. */
#define ONLY_PADDED "<given> = rtrim(<stored>) AND starts_with(<stored>, <given>)"

/* Under a plain TRUE the cast would be left out, and a bad value not be found until the publish. */
#define ANY_SPELLING "<stored> IS NOT NULL"
#define WHOLE_MICROSECONDS "<given> !~ '\\.[0-9]{6}0*[1-9]'"
#define CLOCK "^ *T?[0-9]+(:[0-5]?[0-9]){0,2}(\\.[0-9]{1,6}0*)?( ?[ap]m)?"
#define AMOUNT "(?=\\.?[0-9])([0-9]*|[0-9]{1,3}(,[0-9]{3})+)(\\.[0-9]*)?"
#define SAME_AS(type) "CAST(<given> AS " type ") = CAST(<stored> AS " type ")"

/* An interval rounds a fraction of a year to months, and a fraction of anything else to
 * microseconds. */
#define WHOLE_UNITS                                                                                \
    "<given> !~* '\\.(?!(25|5|75)?0*[^0-9])[0-9]+ *(y|dec|c)"                                      \
    "|\\.[0-9]{3}0*[1-9][0-9]* *(mil|ms)|\\.0*[1-9][0-9]* *(mic|us)'"

/* Each number is a float as programs write one: with the fewest digits, or with all 17. */
#define ONLY_FLOATS                                                                                \
    "NOT EXISTS (SELECT FROM regexp_matches(<given>, '[0-9]*\\.?[0-9]+(?:e[-+]?[0-9]+)?', 'gi')"   \
    "                        AS m (number)"                                                        \
    "             WHERE number[1]::numeric NOT IN ("                                               \
    "                   number[1]::float8::text::numeric,"                                         \
    "                   to_char(number[1]::float8, '9.9999999999999999EEEE')::numeric))"

/* Of a key that is repeated in an object, jsonb keeps one, and so one colon. */
#define UNESCAPED(text) "replace(replace(" text ", '\\u003a', ':'), '\\u003A', ':')"
#define COLONS_IN(text)                                                                            \
    "octet_length(" UNESCAPED(text) ") - octet_length(replace(" UNESCAPED(text) ", ':', ''))"

/* Types of which more is known, such as that 90 minutes are 01:30:00. Any other is held to the rule
 * above. Our own types come here as the elements of arrays. */
/* clang-format off */
static const struct {
    const char *types;
    const char *rule;
} known_spellings[] = {
    {" bool bytea cidr inet int2 int4 int8 jsonpath macaddr macaddr8 uuid xml ", ANY_SPELLING},
    {" int4range int8range int4multirange int8multirange ", ANY_SPELLING},
    {" numrange nummultirange pg_lsn ", ANY_SPELLING},
    {" bpchar char name text varchar ", ONLY_PADDED},
    {" bit varbit ", SAME_AS("varbit")},
    {" float4 numeric ", SAME_AS("numeric")},
    {" float8 box circle lseg path point polygon ", ONLY_FLOATS},
    {" jsonb ", COLONS_IN("<given>") " = " COLONS_IN("<stored>")},
    {" money ",
     "CASE WHEN <given> ~ '^[-+($ ]*" AMOUNT "[-) ]*$'"
     "     THEN CAST(translate(<given>, '-+()$, ', '') AS numeric)"
     "          = abs(CAST(CAST(<stored> AS money) AS numeric))"
     "     ELSE " NOTHING_IS_DROPPED " END"},
    {" time ", "<given> ~* '" CLOCK " *$' AND " SAME_AS("time") " OR " NOTHING_IS_DROPPED},
    {" timetz ",
     "<given> ~* '" CLOCK " ?([a-z]{1,4}|[-+][0-9:]+)?$' AND " SAME_AS("timetz")
     " OR " NOTHING_IS_DROPPED},
    {" timestamptz ", WHOLE_MICROSECONDS " AND " SAME_AS("timestamptz")},
    {" interval ",
     WHOLE_MICROSECONDS " AND " WHOLE_UNITS " AND " SAME_AS("interval") " OR " NOTHING_IS_DROPPED},
    {" date ", "<given> ~ '^[0-9]{4}/?[0-9]{2}/?[0-9]{2}$' OR " NOTHING_IS_DROPPED},
    {" daterange datemultirange ",
     "<given> ~ '^([][(){}\"0-9-]|, *|infinity)*$' OR " NOTHING_IS_DROPPED},
    {" tstzrange tstzmultirange ", WHOLE_MICROSECONDS},
};
/* clang-format on */

static const char *rule_for(Arena *arena, const char *type)
{
    for (size_t i = 0; type && i < COUNT_OF(known_spellings); i++) {
        if (strstr(known_spellings[i].types, arena_printf(arena, " %s ", type)))
            return known_spellings[i].rule;
    }
    return NOTHING_IS_DROPPED;
}

static const char *fill_in(Arena *arena, const char *rule, const char *given, const char *stored)
{
    SCOPED(buffer_release) Buffer sql = {0};

    while (*rule) {
        bool is_given = text_starts_with(rule, "<given>");

        if (is_given || text_starts_with(rule, "<stored>")) {
            buffer_add_text(&sql, is_given ? given : stored);
            rule = strchr(rule, '>');
        } else {
            buffer_add_char(&sql, *rule);
        }
        rule++;
    }
    return arena_copy(arena, buffer_text(&sql));
}

/* Most values read back as they were written, and cost no more than that comparison. */
static const char *same_or(Arena *arena, const char *rule, const char *given, const char *stored)
{
    const char *condition =
        arena_printf(arena, "(<given> IS NOT DISTINCT FROM <stored> OR %s) IS TRUE", rule);

    return fill_in(arena, condition, given, stored);
}

static const char *rule_for_elements(Arena *arena, const char *type)
{
    return arena_printf(
        arena,
        "NOT EXISTS (SELECT FROM unnest(CAST(<given> AS text[]),"
        "                               CAST(<stored> AS text[])) AS e (given, stored)"
        "             WHERE NOT (%s))",
        same_or(arena, rule_for(arena, type), "e.given", "e.stored"));
}

/* concat() writes a value as a client would get it, where a cast to text may trim it. OFFSET has
 * that done once, however often the rule names it. */
const char *read_back_is_same(Arena *arena, const char *given, const char *value,
                              const TableColumn *column)
{
    const char *stored = arena_printf(arena, "concat(%s) COLLATE \"default\"", value);

    if (column->type.kind == TYPE_TEXT)
        return same_or(arena, ONLY_PADDED, given, stored);

    /* Reading a date or a time, and choosing its zone, is for the type that the DAG declares. */
    if (column->type.kind != TYPE_UNKNOWN && column->type.kind != TYPE_DECIMAL)
        return same_or(arena, "FALSE", given, stored);

    const char *rule = column->is_array ? rule_for_elements(arena, column->base_type)
                                        : rule_for(arena, column->base_type);
    return arena_printf(arena, "(SELECT %s FROM (SELECT %s OFFSET 0) AS r (stored))",
                        same_or(arena, rule, given, "r.stored"), stored);
}
