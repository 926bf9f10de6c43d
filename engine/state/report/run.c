#include "base/document.h"
#include "engine/state/report/advice.h"
#include "engine/state/report/lists.h"
#include "engine/state/report/report.h"
#include "engine/state/report/run_summary.h"

static const char context_sql[] =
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
    SCOPED(reader_release) ReportReader reader = {0};

    if (!reader_open_run(&reader, query, err))
        return false;

    SqlValue id = sql_integer(reader.run_id);
    json_t *run = run_summary(&reader, reader.run_id);
    json_object_update_new(run, reader_object(&reader, context_sql, SQL_VALUES(id)));
    json_object_set_new(run, "home", document_new_text(query->home));
    json_object_set_new(run, "service", run_summary_service(&reader));
    json_object_set_new(run, "tasks", list_tasks(&reader));
    json_object_set_new(run, "tables", list_tables(&reader));
    json_object_set_new(run, "actions", reader_list(&reader, actions_sql, SQL_VALUES(id)));
    json_object_set_new(run, "failures", advice_on_failures(run));
    json_object_set_new(run, "resume", advice_on_resuming(run));
    return reader_finish(&reader, run, out, err);
}
