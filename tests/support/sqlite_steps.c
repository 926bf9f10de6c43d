/* Preloaded into a program, counts the work that SQLite does for it. For each statement it appends
 * "STEPS SQL" and a NUL to the file $NIGHTJAR_TEST_SQLITE_STEPS. STEPS are its virtual machine's.
 */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static int record(unsigned event, void *context, void *statement, void *nanoseconds)
{
    FILE *log = fopen(getenv("NIGHTJAR_TEST_SQLITE_STEPS"), "ae");

    (void)event;
    (void)context;
    (void)nanoseconds;
    if (!log)
        abort();
    fprintf(log, "%d %.300s%c", sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 1),
            sqlite3_sql(statement), '\0');
    fclose(log);
    return 0;
}

static int watch(sqlite3 *db, char **message, const sqlite3_api_routines *api)
{
    (void)message;
    (void)api;
    return sqlite3_trace_v2(db, SQLITE_TRACE_PROFILE, record, NULL);
}

__attribute__((constructor)) static void watch_every_connection(void)
{
    sqlite3_auto_extension((void (*)(void))watch);
}
