#include "tasks/sources/database/dialect.h"

#include <ctype.h>
#include <string.h>

const char *pattern_for_type(const TypePatterns *patterns, TypeKind kind)
{
    if (!patterns)
        return NULL;
    switch (kind) {
    case TYPE_INTEGER:
        return patterns->integer;
    case TYPE_DECIMAL:
        return patterns->decimal;
    case TYPE_FLOAT:
        return patterns->floating;
    case TYPE_BOOLEAN:
        return patterns->boolean;
    case TYPE_DATE:
        return patterns->date;
    case TYPE_TIMESTAMP:
        return patterns->timestamp;
    case TYPE_TIMESTAMPTZ:
        return patterns->timestamptz;
    case TYPE_UNKNOWN:
    case TYPE_TEXT:
    case TYPE_BYTES:
        break;
    }
    return NULL;
}

void sql_add_pattern(Buffer *sql, const char *pattern, const char *argument)
{
    for (const char *at = pattern ? pattern : "@"; *at; at++) {
        if (*at == '@')
            buffer_add_text(sql, argument);
        else
            buffer_add_char(sql, *at);
    }
}

void sql_add_string(Buffer *sql, const SourceDialect *dialect, const char *text)
{
    buffer_add_char(sql, '\'');
    for (const char *at = text; *at; at++) {
        if (*at == '\'' || (*at == '\\' && dialect->backslash_escapes))
            buffer_add_char(sql, *at);
        buffer_add_char(sql, *at);
    }
    buffer_add_char(sql, '\'');
}

void sql_add_literal(Buffer *sql, const SourceDialect *dialect, TypeKind kind,
                     const char *canonical)
{
    SCOPED(buffer_release) Buffer text = {0};
    SCOPED(buffer_release) Buffer quoted = {0};

    if (kind == TYPE_INTEGER || kind == TYPE_DECIMAL) {
        buffer_add_text(sql, canonical);
        return;
    }
    /* Every session is in UTC, and not every database can read an offset. */
    buffer_add(&text, canonical, strcspn(canonical, kind == TYPE_TIMESTAMPTZ ? "+" : ""));
    sql_add_string(&quoted, dialect, buffer_text(&text));
    sql_add_pattern(sql, pattern_for_type(&dialect->literal, kind), buffer_text(&quoted));
}

static char fold(const SourceDialect *dialect, char c)
{
    if (dialect->folding != FOLD_LOWER && dialect->folding != FOLD_UPPER)
        return c;
    return (char)(dialect->folding == FOLD_LOWER ? tolower : toupper)((unsigned char)c);
}

static size_t bare_name_length(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;

    if (isdigit(*at))
        return 0;
    while (isalnum(*at) || !isascii(*at) || (*at && strchr("_$#", *at)))
        at++;
    return (size_t)((const char *)at - text);
}

/* These two return what follows the part that they read, or NULL if there is none. */
static const char *read_quoted_part(const char *at, Buffer *part)
{
    char quote = *at++;

    for (; *at; at++) {
        if (*at == quote && *++at != quote)
            return at;
        buffer_add_char(part, *at);
    }
    return NULL;
}

static const char *read_part(const SourceDialect *dialect, const char *at, Buffer *part)
{
    size_t length = bare_name_length(at);

    if (*at == '"' || *at == dialect->quote)
        return read_quoted_part(at, part);
    for (size_t i = 0; i < length; i++)
        buffer_add_char(part, fold(dialect, at[i]));
    return length > 0 ? at + length : NULL;
}

bool sql_add_name(Buffer *sql, const SourceDialect *dialect, const char *written)
{
    SCOPED(buffer_release) Buffer part = {0};
    size_t size_before = sql->size;

    for (const char *at = written;; part.size = 0) {
        bool stays_bare = dialect->folding == FOLD_UNKNOWN && bare_name_length(at) > 0;

        at = read_part(dialect, at, &part);
        if (!at)
            break;
        if (stays_bare)
            buffer_add_text(sql, buffer_text(&part));
        else
            buffer_add_quoted(sql, buffer_text(&part), dialect->quote);
        if (*at == '\0')
            return true;
        if (*at++ != '.')
            break;
        buffer_add_char(sql, '.');
    }
    sql->size = size_before;
    return false;
}

void sql_add_written_name(Buffer *into, const SourceDialect *dialect, const char *name)
{
    bool is_bare = dialect->folding != FOLD_UNKNOWN && bare_name_length(name) == strlen(name);

    for (const char *at = name; *at; at++)
        is_bare = is_bare && fold(dialect, *at) == *at;
    if (is_bare)
        buffer_add_text(into, name);
    else
        buffer_add_quoted(into, name, '"');
}
