#include "engine/state/report/undone.h"

#include <string.h>

#include "base/document.h"
#include "base/text.h"
#include "engine/state/report/table_outcome.h"
#include "engine/state/targets.h"

static const char request_sql[] =
    "SELECT who, reason, asked_ms"
    "  FROM run CROSS JOIN request ON request.dag = run.dag AND request.run_id = run.id"
    " WHERE run.id = ? AND verb IN ('rollback', 'replace')"
    "   AND ? IN (SELECT value FROM json_each(targets))"
    " ORDER BY request.id DESC";

static const char publishes_sql[] = WITH_TABLE_OUTCOME
    "SELECT task.name AS id, outcome.name AS \"table\", outcome.state, owner, runbook, mode,"
    "       run.dag, run.name AS run"
    "  FROM run"
    " CROSS JOIN outcome ON outcome.run_id = run.id"
    " CROSS JOIN task ON task.run_id = run.id AND task.name = outcome.name || '.publish'"
    " WHERE run.id = ? AND outcome.state = 'rolled_back' AND NOT " RUN_IS_IN_FUTURE
    " ORDER BY outcome.position";

json_t *undone_by(ReportReader *reader, int64_t run_id, const char *table)
{
    return reader_object(reader, request_sql, SQL_VALUES(sql_integer(run_id), sql_text(table)));
}

static bool is_superseded(ReportReader *reader, const json_t *publish)
{
    SCOPED(document_release)
    json_t *target = targets_read(reader->state, document_text(publish, "dag", ""),
                                  document_text(publish, "table", ""));

    return !targets_hold_slices(document_text(publish, "mode", NULL)) &&
           strcmp(document_text(target, "run", ""), document_text(publish, "run", "")) > 0;
}

static void add_reason(ReportReader *reader, int64_t run_id, json_t *publish)
{
    SCOPED(document_release)
    json_t *rollback = undone_by(reader, run_id, document_text(publish, "table", ""));
    const char *reason = document_text(rollback, "reason", NULL);

    json_object_set_new(publish, "reason",
                        json_sprintf("rolled back by %s%s%s", document_text(rollback, "who", ""),
                                     reason ? ": " : "", reason ? reason : ""));
}

json_t *undone_publishes(ReportReader *reader, int64_t run_id)
{
    json_t *publishes = reader_list(reader, publishes_sql, SQL_VALUES(sql_integer(run_id)));

    for (size_t i = json_array_size(publishes); i-- > 0;) {
        if (is_superseded(reader, json_array_get(publishes, i)))
            json_array_remove(publishes, i);
        else
            add_reason(reader, run_id, json_array_get(publishes, i));
    }
    return publishes;
}
