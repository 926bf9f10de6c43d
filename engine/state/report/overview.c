#include "base/document.h"
#include "engine/state/report/report.h"
#include "engine/state/report/run_summary.h"
#include "engine/state/rollbacks.h"

enum { RECENT_RUNS = 14 };

static const char dags_sql[] =
    "SELECT name, file, timezone, schedule, served AS \"served:flag\", paused AS \"paused:flag\","
    "       next_start_ms,"
    "       (SELECT finished_ms FROM run WHERE run.dag = dag.name AND state = 'success'"
    "        AND " RUN_MAY_BE_LATEST " ORDER BY scheduled_ms DESC LIMIT 1) AS last_success_ms"
    " FROM dag"
    " ORDER BY name";

static const char latest_sql[] =
    "SELECT id FROM run WHERE dag = ? AND " RUN_MAY_BE_LATEST " ORDER BY scheduled_ms DESC LIMIT 1";

static const char recent_sql[] =
    "SELECT name AS run, state"
    " FROM run"
    " WHERE dag = ? AND " RUN_MAY_BE_LATEST " ORDER BY scheduled_ms DESC LIMIT ?";

static const char broken_files_sql[] =
    "SELECT file, dag, error, since_ms FROM broken_file ORDER BY file";

static void add_runs(ReportReader *reader, json_t *dag)
{
    SqlValue name = sql_text(document_text(dag, "name", ""));
    int64_t latest_id = state_read_integer(reader->state, latest_sql, SQL_VALUES(name));
    json_t *latest = run_summary(reader, latest_id);
    json_t *recent = reader_list(reader, recent_sql, SQL_VALUES(name, sql_integer(RECENT_RUNS)));

    /* The summary knows whether its engine has died. */
    json_object_set(json_array_get(recent, 0), "state", document_get(latest, "state"));
    json_object_set_new(dag, "latest", latest ? latest : json_null());
    json_object_set_new(dag, "recent", recent);
}

bool report_overview(const StatusQuery *query, json_t **out, Error *err)
{
    SCOPED(reader_release) ReportReader reader = {0};
    size_t position;
    json_t *dag;

    if (!reader_open(&reader, query, err)) {
        if (err->kind != ERROR_MISSING)
            return false;
        *out = json_pack("{sn s[] s[]}", "service", "dags", "broken_files");
        return true;
    }

    json_t *dags = reader_list(&reader, dags_sql, SQL_NO_VALUES);
    json_array_foreach (dags, position, dag)
        add_runs(&reader, dag);

    json_t *broken_files = reader_list(&reader, broken_files_sql, SQL_NO_VALUES);
    json_t *overview = json_pack("{so so so}", "service", run_summary_service(&reader), "dags",
                                 dags, "broken_files", broken_files);
    return reader_finish(&reader, overview, out, err);
}
