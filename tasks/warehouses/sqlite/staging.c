#include "tasks/warehouses/sqlite/staging.h"

#include <stdio.h>

#include "base/crash_point.h"
#include "base/random.h"
#include "tasks/sqlite/session.h"
#include "tasks/warehouses/sql.h"
#include "tasks/warehouses/sqlite/inserter.h"
#include "tasks/warehouses/stage_request.h"

/* No journal: a file that is cut short is never used. */
static bool write_database(Warehouse *warehouse, const StageRequest *request, const char *path,
                           Error *err)
{
    const Schema *schema = &request->manifest->schema;
    const char *begin =
        sql_format(warehouse,
                   "PRAGMA page_size = 65536;"
                   "PRAGMA journal_mode = OFF;"
                   "BEGIN;"
                   "CREATE TABLE %s (%s)",
                   request->table.sql, warehouse_column_definitions(warehouse, schema));
    SCOPED(sqlite_release) sqlite3 *db = NULL;
    SCOPED(inserter_release) Inserter *inserter = NULL;
    atomic_size_t next_part = 0;

    return sqlite_open_to_write(path, &db, err) && sqlite_execute(db, begin, err) &&
           inserter_open(db, request->table.sql, schema, &inserter, err) &&
           stage_request_read(request, &next_part, inserter_sink(inserter), err) &&
           inserter_finish(inserter, err) && sqlite_execute(db, "COMMIT", err);
}

bool sqlite_staging_write(Warehouse *warehouse, const StageRequest *request, const char *path,
                          Error *err)
{
    uint64_t random;

    random_from_kernel(&random, sizeof random);

    const char *temporary = sql_format(warehouse, "%s.%" PRIx64, path, random);
    if (!write_database(warehouse, request, temporary, err))
        return false;
    crash_point("stage.before_commit");
    if (rename(temporary, path) == 0)
        return true;
    error_from_errno(err, "renaming %s", temporary);
    err->kind = ERROR_TRANSIENT;
    return false;
}
