#include "engine/dag/yaml/traps.h"

#include <string.h>

#define QUOTE_TEMPLATE "put a value with a template in quotes, as in \"claims_{{ date }}.csv\""
#define USE_SPACES "indent with spaces, not tabs"
#define NO_BREAK_SPACE "\xC2\xA0"

/* The first entry holds whose `problem` is part of libyaml's and whose `clue` is on the line. */
static const struct {
    const char *problem;
    const char *clue;
    const char *advice;
} advice_table[] = {
    {"tab character", "", USE_SPACES},
    {"cannot start any token", "\t", USE_SPACES},
    {"cannot start any token", "```", "remove the Markdown fence"},
    {"", NO_BREAK_SPACE, "this line has a no-break space; retype its spaces"},
    {"escape", "", "a backslash is special between double quotes; use single quotes"},
    {"hexdecimal", "", "a backslash is special between double quotes; use single quotes"},
    {"alphabetic or numeric", "*",
     "put a value that begins with * in quotes, as in \"*.csv\" or \"*/5 * * * *\""},
    {"alphabetic or numeric", "&", "put a value that begins with & in quotes"},
    {"cannot start any token", "", "put a value that begins with @, % or ` in quotes"},
    {"end of stream", "", "a quote is not closed"},
    {"mapping values", "",
     "check this line's indentation and the colon on the line above, and put a value that "
     "contains \": \" in quotes"},
    {"expected ','", "${", "inside braces or brackets, put a variable in quotes, as in \"${PW}\""},
    {"did not find expected", "{{", QUOTE_TEMPLATE},
    {"expected ','", "", "close the bracket, or put a value that contains any of ,[]{} in quotes"},
    {"expected ':'", "", "a key needs a colon and a space after it"},
    {"did not find expected", "",
     "check this line's indentation, and that quotes enclose the whole value"},
};

/* The text of a line, counted from 0. */
static const char *source_line(Arena *arena, const Buffer *source, size_t line)
{
    const char *at = source->bytes;
    const char *end = at + source->size;

    for (; at < end && line > 0; at++)
        line -= *at == '\n';

    const char *stop = memchr(at, '\n', end - at);
    return arena_copy_bytes(arena, at, (stop ? stop : end) - at);
}

static const char *advice_for(const char *problem, const char *line)
{
    for (size_t i = 0; i < COUNT_OF(advice_table); i++) {
        if (strstr(problem, advice_table[i].problem) && strstr(line, advice_table[i].clue))
            return advice_table[i].advice;
    }
    return "see docs/dag-files.md";
}

static bool explain_bytes(Findings *findings, const char *file, const Buffer *source,
                          const yaml_parser_t *yaml)
{
    Place place = {file, 1, 1};

    for (size_t i = 0; i < MIN(yaml->problem_offset, source->size); i++) {
        bool ends_line = source->bytes[i] == '\n';

        place.line += ends_line;
        place.column = ends_line ? 1 : place.column + 1;
    }
    return report(findings, place, "%s; save the file as plain text in UTF-8", yaml->problem);
}

bool traps_explain_syntax(Findings *findings, const char *file, const Buffer *source,
                          const yaml_parser_t *yaml)
{
    SCOPED(arena_release) Arena arena = {0};
    const char *problem = yaml->problem ? yaml->problem : "out of memory";

    if (yaml->error == YAML_READER_ERROR)
        return explain_bytes(findings, file, source, yaml);

    /* These two are noticed long after the mistake. */
    bool is_late = strstr(problem, "end of stream") || strstr(problem, "expected ':'");
    yaml_mark_t mark = is_late ? yaml->context_mark : yaml->problem_mark;
    const char *began = "";

    /* What was just explained, such as the first half of {{ date }}.csv, is most likely the cause.
     */
    if (findings_has_any(findings, file, (int)mark.line, (int)mark.line + 1))
        return false;
    if (yaml->context && strstr(yaml->context, "flow") && yaml->context_mark.line != mark.line)
        began = arena_printf(&arena, " for the bracket on line %zu", yaml->context_mark.line + 1);
    return report(findings, (Place){file, (int)mark.line + 1, (int)mark.column + 1},
                  "not valid YAML: %s%s; %s", problem, began,
                  advice_for(problem, source_line(&arena, source, mark.line)));
}

bool traps_check_plain(Findings *findings, const Node *scalar)
{
    static const char *const curly_quotes[] = {"“", "”", "„", "‘", "’"};

    for (size_t i = 0; i < COUNT_OF(curly_quotes); i++) {
        if (text_starts_with(scalar->text, curly_quotes[i]))
            return report(findings, scalar->place,
                          "this is a typographic quote, which YAML reads as an ordinary character; "
                          "type \" or '");
    }
    if (strstr(scalar->text, NO_BREAK_SPACE))
        return report(findings, scalar->place,
                      "this has a no-break space, which YAML reads as an ordinary character; "
                      "retype the spaces, or put the value in quotes if it is meant");
    return true;
}

bool traps_check_key(Findings *findings, Place map_place, const Node *key)
{
    if (key->kind == NODE_MAP)
        return report(findings, map_place, "YAML reads an unquoted {{ as a map; " QUOTE_TEMPLATE);
    if (key->kind == NODE_LIST)
        return report(findings, key->place, "a key cannot be a list; put it in quotes");
    return true;
}

bool traps_check_comma(Findings *findings, Node *previous, const Member *next)
{
    const char *before = node_text(previous);

    if (!before || next->value.kind != NODE_NULL || !text_ends_with(next->key.text, ")") ||
        !strchr(before, '(') || strchr(before, ')'))
        return true;
    previous->kind = NODE_BROKEN;
    return report(
        findings, previous->place,
        "inside braces a comma ends the value; put it in quotes, as in \"decimal(12,2)\"");
}
