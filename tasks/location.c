#include "tasks/location.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

/* Of libpq's URLs and of ODBC's strings. */
static const char *const place_options[] = {
    "host", "hostaddr", "port",       "dbname",   "service", "user",   "dsn",     "dbq",
    "db",   "server",   "servername", "database", "uid",     "socket", "filedsn",
};

/* An ODBC value in braces may hold the separator, and "}}" for a brace. */
static const char *end_of_value(const char *value, char separator)
{
    const char *at = value + strspn(value, " ");

    if (separator == ';' && *at == '{') {
        for (at = strchrnul(at, '}'); at[0] && at[1] == '}';)
            at = strchrnul(at + 2, '}');
    }
    return strchrnul(at, separator);
}

static void add_place_options(Arena *arena, Buffer *into, const char *options, char separator)
{
    const char ends[] = {'=', separator, '\0'};

    for (const char *at = options; *at; at += *at == separator) {
        const char *start = at + strspn(at, " ");
        const char *value = start + strcspn(start, ends);
        const char *name = text_to_lower(arena_copy_bytes(arena, start, (size_t)(value - start)));

        at = *value == '=' ? end_of_value(value + 1, separator) : value;
        if (text_index(name, place_options, COUNT_OF(place_options)) >= 0)
            buffer_printf(into, " %s%.*s", name, (int)(at - value), value);
    }
}

/* Adds "USER@" of "USER:PASSWORD@HOST/...", and returns what follows. */
static const char *add_user(Buffer *into, const char *authority)
{
    const char *at = memrchr(authority, '@', strcspn(authority, "/"));

    if (!at)
        return authority;
    buffer_printf(into, "%.*s@", (int)strcspn(authority, ":@?"), authority);
    return at + 1;
}

static void add_url(Arena *arena, Buffer *into, const char *rest)
{
    if (text_starts_with(rest, "//")) {
        buffer_add_text(into, "//");
        rest = add_user(into, rest + 2);
    }

    const char *query = strchrnul(rest, '?');
    size_t length = (size_t)(query - rest);

    while (length > 1 && rest[length - 1] == '/')
        length--;
    buffer_add(into, rest, length);
    add_place_options(arena, into, query + (*query == '?'), '&');
}

/* One relative path is many databases, and a link may be pointed at another. */
static void add_database_file(Buffer *into, const char *path)
{
    SCOPED(memory_release) char *resolved = realpath(path, NULL);

    buffer_add_text(into, resolved ? resolved : path);
}

const char *connection_location(Arena *arena, const Connection *connection)
{
    SCOPED(buffer_release) Buffer text = {0};
    const char *rest = strchr(connection->url, ':') + 1;

    buffer_printf(&text, "%s:", connection->scheme);
    if (text_equal(connection->scheme, "odbc"))
        add_place_options(arena, &text, rest, ';');
    else if (text_equal(connection->scheme, "sqlite"))
        add_database_file(&text, rest);
    else
        add_url(arena, &text, rest);
    if (connection->parsed.user)
        buffer_printf(&text, " user=%s", connection->parsed.user);
    if (connection->parsed.endpoint) {
        buffer_add_text(&text, " endpoint=");
        add_url(arena, &text, strchrnul(connection->parsed.endpoint, '/'));
    }
    return arena_copy(arena, buffer_text(&text));
}
