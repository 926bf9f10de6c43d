#include "base/sql_name.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"

size_t sql_bare_name_length(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;

    if (isdigit(*at))
        return 0;
    while (isalnum(*at) || !isascii(*at) || (*at && strchr("_$#", *at)))
        at++;
    return (size_t)((const char *)at - text);
}

/* These two return what follows the part that they read, or NULL if there is none. */
static const char *read_quoted_part(const char *at, Buffer *text)
{
    char quote = *at++;

    for (; *at; at++) {
        if (*at == quote && *++at != quote)
            return at;
        buffer_add_char(text, *at);
    }
    return NULL;
}

static const char *read_bare_part(const char *at, Buffer *text)
{
    size_t length = sql_bare_name_length(at);

    buffer_add(text, at, length);
    return length > 0 ? at + length : NULL;
}

bool sql_name_parse(const char *written, char quote, Arena *arena, SqlName *out)
{
    *out = (SqlName){0};
    for (const char *at = written;; at++) {
        SCOPED(buffer_release) Buffer text = {0};
        bool is_quoted = *at == '"' || *at == quote;

        at = is_quoted ? read_quoted_part(at, &text) : read_bare_part(at, &text);
        if (!at)
            return false;
        out->parts = arena_extend(arena, out->parts, out->count, sizeof *out->parts);
        out->parts[out->count++] = (SqlNamePart){arena_copy(arena, buffer_text(&text)), is_quoted};
        if (*at != '.')
            return *at == '\0';
    }
}

bool sql_table_name_check(const char *written, char quote, Error *err)
{
    SCOPED(arena_release) Arena arena = {0};
    SqlName name;

    return sql_name_parse(written, quote, &arena, &name) ||
           error_set(err, ERROR_CONFIG,
                     "extract.table: %s is not a table's name; put a part that has spaces or "
                     "punctuation in double quotes, or use extract.query",
                     written);
}
