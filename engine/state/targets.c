#include "engine/state/targets.h"

#include <string.h>

#include "base/document.h"
#include "engine/state/rollbacks.h"
#include "nightjar/mode.h"

bool targets_hold_slices(const char *mode_name)
{
    Mode mode;

    return mode_named(mode_name, &mode) && mode_adds_column(mode, SLICE_COLUMN);
}

static json_t *optional_integer(const Rows *rows, int column)
{
    return rows_is_null(rows, column) ? json_null() : json_integer(rows_integer(rows, column));
}

/* The requests of `run` that name the table ?2. */
#define REQUESTS_ON_TABLE                                                                          \
    " FROM request WHERE request.dag = run.dag AND request.run_id = run.id"                        \
    " AND ?2 IN (SELECT value FROM json_each(targets))"

/* The newest night with more publishes than rollbacks. A retry forgets a publish's counts, but not
 * its attempt. */
static const char newest_publish_sql[] =
    "SELECT run.name, mode, max(attempt.finished_ms),"
    "       iif(task.state = 'success' AND NOT " LOAD_IS_ROLLED_BACK ","
    "           json_extract(counts, '$.target_rows'), NULL)"
    "  FROM run"
    " CROSS JOIN run_table ON run_table.run_id = run.id AND run_table.name = ?2"
    " CROSS JOIN task ON task.run_id = run.id AND task.name = ?2 || '.publish'"
    " CROSS JOIN attempt ON attempt.run_id = run.id AND attempt.task = task.name"
    " WHERE outcome = 'success' AND run.id = ("
    "   SELECT id FROM run WHERE dag = ?1"
    "      AND (SELECT count(*)" REQUESTS_ON_TABLE " AND verb IN ('rollback', 'replace'))"
    "        < (SELECT count(*) FROM attempt"
    "            WHERE run_id = run.id AND task = ?2 || '.publish' AND outcome = 'success')"
    "    ORDER BY scheduled_ms DESC LIMIT 1)";

static const char later_rollback_sql[] =
    "SELECT " ROLLBACK_AS_JSON ", run_id IS NULL"
    "  FROM request"
    " WHERE dag = ?1 AND verb = 'rollback' AND NOT refused AND asked_ms > ?3"
    "   AND ?2 IN (SELECT value FROM json_each(targets))"
    " ORDER BY id DESC";

/* For a table that has not been published or rolled back since format 1, which recorded neither. */
static json_t *infer_target(State *state, const char *dag, const char *table)
{
    enum { RUN, MODE, PUBLISHED_MS, ROWS };
    enum { ROLLBACK, UNDID_UNKNOWN_NIGHT };
    json_t *target = json_pack("{sn sn sn}", "run", "rows", "rollback");
    SCOPED(rows_release)
    Rows newest = state_read(state, newest_publish_sql, SQL_VALUES(sql_text(dag), sql_text(table)));

    if (!rows_next(&newest))
        return target;

    SCOPED(rows_release)
    Rows later = state_read(state, later_rollback_sql,
                            SQL_VALUES(sql_text(dag), sql_text(table),
                                       sql_integer(rows_integer(&newest, PUBLISHED_MS))));

    if (rows_next(&later)) {
        json_object_set_new(target, "rollback", rows_json(&later, ROLLBACK));
        if (rows_integer(&later, UNDID_UNKNOWN_NIGHT))
            return target;
    }
    json_object_set_new(target, "run", document_new_text(rows_text(&newest, RUN)));

    /* An older night may have added its slice since. */
    if (!targets_hold_slices(rows_text(&newest, MODE)))
        json_object_set_new(target, "rows", optional_integer(&newest, ROWS));
    return target;
}

json_t *targets_read(State *state, const char *dag, const char *table)
{
    enum { RUN, ROWS, ROLLBACK };
    const char *sql =
        "SELECT run, row_count, rollback FROM target WHERE dag = ? AND table_name = ?";
    SCOPED(rows_release)
    Rows rows = state_read(state, sql, SQL_VALUES(sql_text(dag), sql_text(table)));

    if (!rows_next(&rows))
        return infer_target(state, dag, table);
    return json_pack("{ss? so so?}", "run", rows_text(&rows, RUN), "rows",
                     optional_integer(&rows, ROWS), "rollback", rows_json(&rows, ROLLBACK));
}

/* A report of the same head again changes nothing, and so keeps the rollback that made it. */
static void record(State *state, const char *dag, const json_t *report, const char *run,
                   int64_t request_id)
{
    int64_t rows = document_integer(report, "rows", -1);

    state_write(state,
                "INSERT INTO target (dag, table_name, load_id, run, row_count, rollback)"
                " VALUES (?, ?, ?, ?, ?, (SELECT " ROLLBACK_AS_JSON " FROM request WHERE id = ?))"
                " ON CONFLICT DO UPDATE"
                " SET load_id = excluded.load_id, run = excluded.run,"
                "     row_count = excluded.row_count, rollback = excluded.rollback"
                " WHERE load_id <> excluded.load_id",
                SQL_VALUES(sql_text(dag), sql_text(document_text(report, "name", "")),
                           sql_text(document_text(report, "head", "")), sql_text(run),
                           rows < 0 ? sql_text(NULL) : sql_integer(rows),
                           sql_optional(request_id)));
}

/* The ids of a DAG's runs sort as their times do. */
static void record_publish(State *state, const char *dag, const json_t *report)
{
    SCOPED(document_release) json_t *before = NULL;
    const char *run = document_text(report, "newest", NULL);

    if (document_flag(report, "keeps_other_nights", false))
        before = targets_read(state, dag, document_text(report, "name", ""));

    const char *held = document_text(before, "run", NULL);

    record(state, dag, report, held && (!run || strcmp(held, run) > 0) ? held : run, 0);
}

void targets_record_publish(State *state, const char *dag, int64_t run_id, const json_t *reports)
{
    size_t position;
    json_t *report;

    /* A result that waited for an engine may be older than a rollback. */
    json_array_foreach (reports, position, report) {
        if (!rollbacks_undid_load(state, run_id, document_text(report, "head", "")))
            record_publish(state, dag, report);
    }
}

void targets_record_rollback(State *state, const char *dag, int64_t request_id,
                             const json_t *reports)
{
    size_t position;
    json_t *report;

    json_array_foreach (reports, position, report)
        record(state, dag, report, document_text(report, "newest", NULL), request_id);
}
