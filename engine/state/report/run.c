#include "base/document.h"
#include "engine/state/report/advice.h"
#include "engine/state/report/lists.h"
#include "engine/state/report/report.h"
#include "engine/state/report/run_summary.h"

static const char surroundings_sql[] =
    "SELECT run.file, dag.next_start_ms,"
    "       (SELECT group_concat(error, char(10)) FROM broken_file"
    "        WHERE broken_file.dag = run.dag) AS file_error,"
    "       (SELECT count(*) FROM alert"
    "        WHERE run_id = run.id AND delivered_ms IS NULL AND error IS NOT NULL)"
    "        AS undelivered_alerts"
    " FROM run"
    " LEFT JOIN dag ON dag.name = run.dag"
    " WHERE run.id = ?";

/* A pause or a resume belongs to no run, so it shows in those that were under way at the time. */
static const char actions_sql[] =
    "SELECT verb, targets AS \"targets:json\", options AS \"options:json\", who, reason, asked_ms"
    " FROM run"
    " JOIN request ON request.dag = run.dag"
    " WHERE run.id = ? AND NOT refused"
    "   AND (run_id = run.id OR run_id IS NULL"
    "        AND asked_ms BETWEEN started_ms AND coalesce(finished_ms, asked_ms))"
    " ORDER BY request.id";

bool report_run(const StatusQuery *query, json_t **out, Error *err)
{
    SCOPED(reading_release) Reading reading = {0};

    if (!reading_open_run(&reading, query, err))
        return false;

    SqlValue id = sql_integer(reading.run_id);
    json_t *run = brief_of_run(&reading, reading.run_id);
    json_object_update_new(run, reading_object(&reading, surroundings_sql, SQL_VALUES(id)));
    json_object_set_new(run, "home", document_new_text(query->home));
    json_object_set_new(run, "service", brief_of_service(&reading));
    json_object_set_new(run, "tasks", list_tasks(&reading));
    json_object_set_new(run, "tables", list_tables(&reading));
    json_object_set_new(run, "actions", reading_list(&reading, actions_sql, SQL_VALUES(id)));
    json_object_set_new(run, "failures", advice_on_failures(run));
    json_object_set_new(run, "resume", advice_on_resuming(run));
    return reading_finish(&reading, run, out, err);
}
