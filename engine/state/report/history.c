#include "base/clock.h"
#include "base/document.h"
#include "engine/state/report/report.h"
#include "engine/state/report/run_summary.h"
#include "engine/state/report/table_outcome.h"

static const char page_sql[] = "SELECT id"
                               " FROM run"
                               " WHERE dag = ? AND scheduled_ms < ?"
                               " ORDER BY scheduled_ms DESC";

static const char start_sql[] = "SELECT scheduled_ms FROM run WHERE dag = ? AND name = ?";

static const char tables_sql[] = WITH_TABLE_OUTCOME "SELECT name, state, source_rows, duration_ms"
                                                    " FROM outcome"
                                                    " WHERE run_id = ?"
                                                    " ORDER BY position";

static bool find_page_start(ReportReader *reader, int64_t *before_ms, Error *err)
{
    const StatusQuery *query = reader->query;
    SqlValue dag = sql_text(query->dag);

    if (!state_read_integer(reader->state, "SELECT 1 FROM dag WHERE name = ?", SQL_VALUES(dag)))
        return error_set(err, ERROR_MISSING, "there is no DAG named %s", query->dag);
    if (!query->before)
        return true;

    SCOPED(rows_release)
    Rows rows = state_read(reader->state, start_sql, SQL_VALUES(dag, sql_text(query->before)));
    if (!rows_next(&rows))
        return error_set(err, ERROR_MISSING, "%s has no run %s", query->dag, query->before);
    *before_ms = rows_integer(&rows, 0);
    return true;
}

static json_t *list_page(ReportReader *reader, int64_t before_ms)
{
    const StatusQuery *query = reader->query;
    SCOPED(rows_release)
    Rows rows = state_read(reader->state, page_sql,
                           SQL_VALUES(sql_text(query->dag), sql_integer(before_ms)));
    json_t *runs = json_array();
    json_t *run = NULL;
    bool has_more = rows_next(&rows);

    for (int64_t listed = 0; has_more && listed < query->limit; listed++) {
        int64_t id = rows_integer(&rows, 0);

        run = run_summary(reader, id);
        json_object_set_new(run, "tables",
                            reader_list(reader, tables_sql, SQL_VALUES(sql_integer(id))));
        json_array_append_new(runs, run);
        has_more = rows_next(&rows);
    }
    return json_pack("{so sO?}", "runs", runs, "next", has_more ? document_get(run, "run") : NULL);
}

bool report_history(const StatusQuery *query, json_t **out, Error *err)
{
    SCOPED(reader_release) ReportReader reader = {0};
    int64_t before_ms = NEVER_MS;

    return reader_open(&reader, query, err) && find_page_start(&reader, &before_ms, err) &&
           reader_finish(&reader, list_page(&reader, before_ms), out, err);
}
