/* PostgreSQL through libpq: rows arrive by COPY, in its text format. */
#include "tasks/sources/database/session.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tasks/postgres/session.h"
#include "tasks/postgres/types.h"

extern const SessionDriver postgres_session;

typedef struct {
    Session session;
    PostgresSession client;
    char *server;
} Postgres;

static bool open_session(const Connection *connection, Session **out, Error *err)
{
    Postgres *postgres = memory_new(1, sizeof *postgres);

    postgres->session = (Session){.driver = &postgres_session, .dialect = &postgres_source_dialect};
    *out = &postgres->session;
    if (!postgres_connect(connection, &postgres->client, err))
        return false;

    const char *version = PQparameterStatus(postgres->client.connection, "server_version");

    postgres->server = memory_printf("PostgreSQL %.*s", (int)strcspn(version, " "), version);
    postgres->session.server = postgres->server;
    return true;
}

static bool execute(Session *session, const char *sql, Error *err)
{
    return postgres_execute(&((Postgres *)session)->client, sql, NULL, err);
}

static bool describe(Session *session, const char *sql, Arena *arena, Schema *out, Error *err)
{
    SCOPED(postgres_result_release) PGresult *result = NULL;

    if (!postgres_execute(&((Postgres *)session)->client, sql, &result, err))
        return false;
    out->count = (size_t)PQnfields(result);
    out->columns = arena_new(arena, out->count, sizeof *out->columns);
    for (int i = 0; i < PQnfields(result); i++) {
        ColumnType type = postgres_column_type(PQftype(result, i), PQfmod(result, i));

        out->columns[i].name = arena_copy(arena, PQfname(result, i));
        out->columns[i].type = type.kind == TYPE_UNKNOWN ? (ColumnType){.kind = TYPE_TEXT} : type;
    }
    return true;
}

static char unescaped(char letter)
{
    static const char letters[] = "bfnrtv";
    const char *found = strchr(letters, letter);

    return found ? "\b\f\n\r\t\v"[found - letters] : letter;
}

/* Decodes a field where it lies. */
static Value decode_field(char *start, const char *end)
{
    char *to = memchr(start, '\\', (size_t)(end - start));

    if (!to)
        return (Value){start, (size_t)(end - start)};
    if (to[1] == 'N')
        return (Value){0};
    for (const char *from = to; from < end; from++)
        *to++ = *from == '\\' ? unescaped(*++from) : *from;
    return (Value){start, (size_t)(to - start)};
}

/* `line` ends with a line feed. */
static void decode_row(char *line, size_t size, Value *row, size_t width)
{
    char *line_end = line + size - 1;

    for (size_t i = 0; i < width; i++) {
        char *tab = memchr(line, '\t', (size_t)(line_end - line));
        char *end = tab ? tab : line_end;

        row[i] = decode_field(line, end);
        line = tab ? tab + 1 : line_end;
    }
}

static bool read_rows(Session *session, const char *sql, size_t width, RowSink *into, Error *err)
{
    PostgresSession *client = &((Postgres *)session)->client;
    SCOPED(memory_release) char *copy = memory_printf("COPY (%s) TO STDOUT", sql);
    SCOPED(memory_release) Value *row = memory_new(width, sizeof *row);
    SCOPED(postgres_result_release) PGresult *started = NULL;
    char *line;
    int size;

    if (!postgres_execute(client, copy, &started, err))
        return false;
    if ((size_t)PQnfields(started) != width)
        return session_columns_changed(err);
    while ((size = PQgetCopyData(client->connection, &line, false)) > 0) {
        decode_row(line, (size_t)size, row, width);

        bool taken = into->put(into, row, err);

        PQfreemem(line);
        if (!taken)
            return false;
    }
    return size == -1 ? postgres_finish(client, NULL, err) : postgres_error(client, NULL, err);
}

static void close_session(Session *session)
{
    Postgres *postgres = (Postgres *)session;

    postgres_release(&postgres->client);
    free(postgres->server);
    free(postgres);
}

const SessionDriver postgres_session = {
    .open = open_session,
    .execute = execute,
    .describe = describe,
    .read = read_rows,
    .close = close_session,
};
