#include "tasks/sqlite/session.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/sensitive.h"
#include "base/text.h"
#include "tasks/progress.h"
#include "tasks/sqlite/lock_holder.h"

/* SQLite has one writer at a time, so a publish may queue behind many others. */
enum { LOCK_TIMEOUT_MS = 30 * MINUTE_MS, LOCK_POLL_MS = 5 };
enum { POLLS_BEFORE_REPORT = 400, POLLS_PER_REPORT = 100 };
enum { STEPS_PER_PULSE = 100000, PRIMARY_CODE_MASK = 0xff };

const char *sqlite_path(const Connection *connection)
{
    const char *path = strchr(connection->url, ':') + 1;

    return text_starts_with(path, "//") ? path + strlen("//") : path;
}

static ErrorKind kind_of_code(int code)
{
    switch (code & PRIMARY_CODE_MASK) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_NOMEM:
    case SQLITE_IOERR:
    case SQLITE_FULL:
    case SQLITE_PROTOCOL:
        return ERROR_TRANSIENT;
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
        return ERROR_DATA;
    default:
        return ERROR_CONFIG;
    }
}

/* SQLite puts a value in single quotes, and a trigger can raise any text. */
bool sqlite_error(sqlite3 *db, Error *err)
{
    const char *message = sqlite3_errmsg(db);
    bool is_from_trigger = sqlite3_extended_errcode(db) == SQLITE_CONSTRAINT_TRIGGER;

    return error_set(err, kind_of_code(sqlite3_errcode(db)), "SQLite: %s",
                     sensitive_after(message, is_from_trigger ? 0 : strcspn(message, "'")).text);
}

bool sqlite_execute(sqlite3 *db, const char *sql, Error *err)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || sqlite_error(db, err);
}

bool sqlite_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **out, Error *err)
{
    return sqlite3_prepare_v2(db, sql, -1, out, NULL) == SQLITE_OK || sqlite_error(db, err);
}

static int pulse(void *unused)
{
    (void)unused;
    progress_pulse();
    return 0;
}

static void report_wait(sqlite3 *db)
{
    const char *path = sqlite3_db_filename(db, "main");
    SCOPED(memory_release) char *holder = sqlite_lock_holder(path);
    SCOPED(memory_release)
    char *reason = memory_printf("waiting for a lock on %s, held by %s", path, holder);

    progress_wait(reason);
}

static int wait_for_lock(void *db, int polls)
{
    clock_sleep_ms(LOCK_POLL_MS);
    progress_pulse();
    if (polls >= POLLS_BEFORE_REPORT && polls % POLLS_PER_REPORT == 0)
        report_wait(db);
    return polls < LOCK_TIMEOUT_MS / LOCK_POLL_MS;
}

static bool open_database(const char *path, int flags, sqlite3 **out, Error *err)
{
    if (sqlite3_open_v2(path, out, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        sqlite_error(*out, err);
        return error_prefix(err, "%s", path);
    }
    sqlite3_busy_handler(*out, wait_for_lock, *out);
    sqlite3_progress_handler(*out, STEPS_PER_PULSE, pulse, NULL);
    return true;
}

bool sqlite_open_to_read(const char *path, sqlite3 **out, Error *err)
{
    return open_database(path, SQLITE_OPEN_READONLY, out, err);
}

bool sqlite_open_to_write(const char *path, sqlite3 **out, Error *err)
{
    return open_database(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, out, err);
}

void sqlite_release(sqlite3 **db)
{
    sqlite3_close(*db);
    *db = NULL;
}

void sqlite_statement_release(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
    *statement = NULL;
}
