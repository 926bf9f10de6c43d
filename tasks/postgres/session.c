#include "tasks/postgres/session.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/sensitive.h"
#include "base/text.h"
#include "tasks/progress.h"

enum { PULSE_INTERVAL_MS = 500, PROBE_INTERVAL_MS = 10 * SECOND_MS };

/* The last setting ends a statement whose client has died; servers before 14 lack it. */
static const char session_settings[] =
    "SELECT set_config(name, wanted, false)"
    "  FROM (VALUES ('DateStyle', 'ISO, YMD'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'),"
    "               ('extra_float_digits', '3'), ('bytea_output', 'hex'), ('row_security', 'off'),"
    "               ('standard_conforming_strings', 'on'), ('client_min_messages', 'warning'),"
    "               ('client_connection_check_interval', '1s')) AS pinned (name, wanted)"
    " WHERE current_setting(name, true) IS NOT NULL";

/* The first prefix that matches decides; any other state is an ERROR_CONFIG. */
static const struct {
    const char *prefix;
    ErrorKind kind;
} error_classes[] = {
    {"08", ERROR_TRANSIENT},    /* Connection */
    {"22", ERROR_DATA},         /* A value */
    {"23", ERROR_DATA},         /* A constraint */
    {"25006", ERROR_TRANSIENT}, /* Read-only, as during a failover */
    {"25P03", ERROR_TRANSIENT}, /* Idle for too long */
    {"40", ERROR_TRANSIENT},    /* Deadlock or serialisation */
    {"42P07", ERROR_TRANSIENT}, /* Somebody else has just created the table */
    {"53", ERROR_TRANSIENT},    /* Disk, memory or connections */
    {"55", ERROR_TRANSIENT},    /* A lock, or an object in use */
    {"57", ERROR_TRANSIENT},    /* Cancelled or shut down */
    {"58", ERROR_TRANSIENT},    /* I/O */
    {"72", ERROR_MISSING},      /* Snapshot too old */
    {"XX", ERROR_TRANSIENT},    /* Internal */
};

static ErrorKind kind_of_state(const char *state)
{
    for (size_t i = 0; i < COUNT_OF(error_classes); i++) {
        if (text_starts_with(state, error_classes[i].prefix))
            return error_classes[i].kind;
    }
    return ERROR_CONFIG;
}

/* Two sessions that create things at once may collide in the catalogue, even under different names.
 */
static bool is_race_in_catalogue(const PGresult *result)
{
    return text_equal(PQresultErrorField(result, PG_DIAG_SQLSTATE), "23505") &&
           text_equal(PQresultErrorField(result, PG_DIAG_SCHEMA_NAME), "pg_catalog");
}

/* A procedural language, whose sources are called pl_exec.c, plperl.c and so on, can raise any text
 * under any SQLSTATE. */
static Sensitive primary_message(const PGresult *result, const char *state)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *source = PQresultErrorField(result, PG_DIAG_SOURCE_FILE);

    if (source && text_starts_with(source, "pl"))
        return sensitive_text(message);
    if (text_starts_with(state, "23")) /* The row that breaks a constraint is in the detail. */
        return sensitive_after(message, strlen(message));
    return sensitive_sql_error(state, message);
}

bool postgres_error(PGconn *session, const PGresult *result, Error *err)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);

    if (!state) {
        const char *message = PQerrorMessage(session);
        return error_set(err, ERROR_TRANSIENT, "PostgreSQL: %.*s", (int)strcspn(message, "\n"),
                         message);
    }

    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);
    ErrorKind kind = is_race_in_catalogue(result) ? ERROR_TRANSIENT : kind_of_state(state);
    return error_set(err, kind, "PostgreSQL: %s%s%s%s%s (SQLSTATE %s)",
                     primary_message(result, state).text, detail ? ": " : "",
                     detail ? sensitive_text(detail).text : "", context ? "; in " : "",
                     context ? sensitive_after(context, strcspn(context, ":\"'")).text : "", state);
}

static void log_notice(void *unused, const char *message)
{
    SCOPED(memory_release) char *line = memory_printf("%.*s", (int)strcspn(message, "\n"), message);

    (void)unused;
    log_info("PostgreSQL: %s", sensitive_text(line).text);
}

/* libpq gives no SQLSTATE for a refused connection, only the server's message. */
static bool connect_error(PGconn *session, Error *err)
{
    static const char *const permanent[] = {
        "authentication failed", "does not exist", "pg_hba.conf",
        "no password supplied",  "invalid ",       "denied"};

    postgres_error(session, NULL, err);
    for (size_t i = 0; i < COUNT_OF(permanent); i++) {
        if (strstr(err->message, permanent[i]))
            err->kind = ERROR_CONFIG;
    }
    return false;
}

bool postgres_connect(const Connection *connection, PGconn **out, Error *err)
{
    /* The URL overrides what stands before it, and is overridden by what follows. */
    const char *const keys[] = {"connect_timeout",
                                "keepalives_idle",
                                "fallback_application_name",
                                "dbname",
                                "password",
                                "client_encoding",
                                NULL};
    const char *password = connection->parsed.password;
    const char *const values[] = {"30", "60", "nightjar", connection->url, password, "UTF8", NULL};

    *out = PQconnectdbParams(keys, values, true);
    if (PQstatus(*out) != CONNECTION_OK)
        return connect_error(*out, err);
    PQsetNoticeProcessor(*out, log_notice, NULL);
    return postgres_execute(*out, session_settings, NULL, err);
}

static PGconn *connect_again(PGconn *session)
{
    PQconninfoOption *options = PQconninfo(session);
    size_t count = 0;

    while (options[count].keyword)
        count++;

    SCOPED(memory_release) const char **keys = memory_new(count + 1, sizeof *keys);
    SCOPED(memory_release) const char **values = memory_new(count + 1, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        keys[i] = options[i].keyword;
        values[i] = options[i].val;
    }
    PGconn *second = PQconnectdbParams(keys, values, false);
    PQconninfoFree(options);
    return second;
}

/* Silence may be a long statement or a stalled connection. Only the server can tell: in the second
 * case it is waiting for us too. Where it cannot be asked, it is assumed to be working. */
static bool server_is_waiting(PGconn *session)
{
    SCOPED(postgres_release) PGconn *probe = connect_again(session);
    SCOPED(memory_release)
    char *sql = memory_printf("SELECT FROM pg_stat_activity"
                              " WHERE pid = %d AND wait_event_type = 'Client'",
                              PQbackendPID(session));
    SCOPED(postgres_result_release) PGresult *result = PQexec(probe, sql);

    return PQntuples(result) > 0;
}

static void await_result(PGconn *session)
{
    int64_t probe_ms = clock_steady_ms() + PROBE_INTERVAL_MS;
    bool at_work = true;

    while (PQisBusy(session)) {
        struct pollfd socket = {.fd = PQsocket(session), .events = POLLIN};

        if (poll(&socket, 1, PULSE_INTERVAL_MS) > 0 && !PQconsumeInput(session))
            return;
        if (clock_steady_ms() >= probe_ms) {
            at_work = !server_is_waiting(session);
            probe_ms = clock_steady_ms() + PROBE_INTERVAL_MS;
        }
        if (at_work)
            progress_pulse();
    }
}

bool postgres_finish(PGconn *session, PGresult **out, Error *err)
{
    bool succeeded = true;

    for (;;) {
        await_result(session);

        PGresult *result = PQgetResult(session);
        if (!result)
            return succeeded;

        ExecStatusType status = PQresultStatus(result);
        if (succeeded && (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE))
            succeeded = postgres_error(session, result, err);
        if (out) {
            PQclear(*out);
            *out = result;
        } else {
            PQclear(result);
        }
        if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT)
            return succeeded;
        if (PQstatus(session) == CONNECTION_BAD)
            return succeeded && postgres_error(session, NULL, err);
    }
}

bool postgres_execute(PGconn *session, const char *sql, PGresult **out, Error *err)
{
    if (!PQsendQuery(session, sql))
        return postgres_error(session, NULL, err);
    return postgres_finish(session, out, err);
}

void postgres_release(PGconn **session)
{
    PQfinish(*session);
    *session = NULL;
}

void postgres_result_release(PGresult **result)
{
    PQclear(*result);
    *result = NULL;
}
