/* Records in load_audit the tables that failed or were skipped. */
#include "tasks/warehouses/protocol/audit.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/crash_point.h"
#include "base/document.h"
#include "base/log.h"
#include "tasks/actions.h"
#include "tasks/actions/each_warehouse.h"

/* The counts come from the load's manifest, if it got as far as having one. */
static const Manifest *find_counts(Job *job, const AuditRow *row)
{
    SCOPED(manifest_release) Manifest manifest = {0};
    Error absent;

    if (!row->load_id ||
        !manifest_read(job_load_folder(job, row->table, row->load_id), &manifest, &absent))
        return NULL;

    Manifest *counts = arena_new(&job->arena, 1, sizeof *counts);
    counts->source_rows = manifest.source_rows;
    counts->rejected_rows = manifest.rejected_rows;
    counts->snapshot = arena_copy(&job->arena, manifest.snapshot);
    return counts;
}

static bool record(Warehouse *warehouse, TableItems tables, Error *err)
{
    PublishLog *logs = arena_new(warehouse->arena, tables.count, sizeof *logs);
    AuditRow *rows = arena_new(warehouse->arena, tables.count, sizeof *rows);
    Plan plan = {.arena = warehouse->arena};
    size_t count = 0;

    for (size_t i = 0; i < tables.count; i++) {
        const TableItem *item = &tables.items[i];
        AuditRow row = {
            .log = &logs[i],
            .table = item->table->name,
            .run = warehouse->job->spec.run,
            .load_id = item->load_id,
            .status = document_text(item->json, "status", ""),
            .note = document_text(item->json, "note", NULL),
        };
        bool is_known;

        /* A target whose name the warehouse refuses has no audit, and must not stop the rest. */
        if (!publish_log_locate(warehouse, item->table, &logs[i], err)) {
            if (err->kind != ERROR_CONFIG)
                return false;
            log_warning("%s is left out of load_audit: %s", row.table, err->message);
            continue;
        }
        if (!audit_prepare(&logs[i], err) || !audit_is_redundant(&row, &is_known, err))
            return false;
        row.manifest = find_counts(warehouse->job, &row);
        if (!is_known)
            rows[count++] = row;
    }
    if (count > 0 && (!audit_plan_rows(&plan, rows, count, err) ||
                      !warehouse->driver->run(warehouse, &plan, err)))
        return false;
    crash_point("audit.after_insert");
    return true;
}

/* The next engine delivers the same rows. Side by side, both would find them missing. */
static bool end_with_engine(const Job *job, Error *err)
{
    int64_t engine = document_integer(job->spec.arguments, "engine", 0);

    if (!engine)
        return true;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return getppid() == engine || error_set(err, ERROR_TRANSIENT, "its engine has ended");
}

bool action_audit(Job *job, Error *err)
{
    TableItems rows;

    return end_with_engine(job, err) &&
           table_items_read(job, document_get(job->spec.arguments, "rows"), &rows, err) &&
           for_each_warehouse(job, rows, record, err);
}
