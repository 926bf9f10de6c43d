#include "base/clock.h"
#include "base/document.h"
#include "engine/state/report/report.h"
#include "engine/state/report/run_summary.h"
#include "engine/state/report/table_outcome.h"

/* More than anybody reads, on each of a page's runs, would only slow the page down. */
#define MOST_TASKS_A_RUN "1000"

/* How many figures describe the durations of a table or task over a range of runs. */
#define POINTS_OF_A_TREND "10"

/* The page answers nobody else while it reads a range, so that of a large DAG has fewer runs. */
enum { MOST_TASKS_A_RANGE = 250000 };

#define COUNT_ATTEMPTS                                                                             \
    "SELECT count(*) FROM attempt WHERE attempt.run_id = task.run_id AND attempt.task = task.name"

/* Expressions on a row of task. Most tasks succeed at once, and then no attempt is read. */
#define FAILURES_OF_TASK                                                                           \
    "iif(task.state = 'success' AND task.attempts <= 1, 0,"                                        \
    "    max(task.state = 'failed', (" COUNT_ATTEMPTS " AND outcome = 'failed')))"

/* Going back to extract repeats several steps, but is one retry: that of the step which stopped
 * the table, or of its publish if none did. */
#define RETRIES_OF_TASK                                                                            \
    "iif(task.attempts <= 1, 0,"                                                                   \
    "    (" COUNT_ATTEMPTS " AND number < task.attempts"                                           \
    "     AND (outcome <> 'success' OR coalesce(task.step, 'publish') = 'publish')))"

static const char page_sql[] = "SELECT id"
                               " FROM run"
                               " WHERE dag = ? AND scheduled_ms < ?"
                               " ORDER BY scheduled_ms DESC";

static const char previous_sql[] = "SELECT name"
                                   " FROM run"
                                   " WHERE dag = ? AND scheduled_ms >= ?"
                                   " ORDER BY scheduled_ms LIMIT 1 OFFSET ?";

static const char start_sql[] = "SELECT scheduled_ms FROM run WHERE dag = ? AND name = ?";

static const char tables_sql[] =
    WITH_TABLE_OUTCOME "SELECT name, state, source_rows, duration_ms,"
                       "       coalesce(failures, 0) AS failures, coalesce(retries, 0) AS retries"
                       " FROM outcome"
                       " LEFT JOIN (SELECT table_name, sum(" FAILURES_OF_TASK ") AS failures,"
                       "                   sum(" RETRIES_OF_TASK ") AS retries"
                       "            FROM task"
                       "            WHERE run_id = ?1 AND (state <> 'success' OR attempts > 1)"
                       "            GROUP BY table_name) ON table_name = name"
                       " WHERE run_id = ?1"
                       " ORDER BY position";

static const char tasks_sql[] =
    "SELECT name, state, iif(state = 'success', finished_ms - started_ms, NULL) AS duration_ms,"
    "       " FAILURES_OF_TASK " AS failures, " RETRIES_OF_TASK " AS retries"
    " FROM task"
    " WHERE run_id = ? AND table_name IS NULL"
    " ORDER BY failures + retries = 0, position LIMIT " MOST_TASKS_A_RUN;

static const char size_sql[] =
    "SELECT count(*)"
    " FROM task"
    " WHERE run_id = (SELECT id FROM run WHERE dag = ? ORDER BY scheduled_ms DESC LIMIT 1)";

#define WITH_RANGE                                                                                 \
    "WITH range AS ("                                                                              \
    " SELECT id, name, scheduled_ms FROM run WHERE dag = ?1 ORDER BY scheduled_ms DESC LIMIT ?2)"

static const char range_sql[] = WITH_RANGE "SELECT count(*) AS runs, name AS since,"
                                           "       min(scheduled_ms) AS since_ms"
                                           " FROM range";

static const char trends_sql[] = WITH_RANGE
    ", night AS ("
    " SELECT coalesce(table_name, task.name) AS name, table_name IS NOT NULL AS is_table,"
    "        range.name AS run, scheduled_ms,"
    "        sum(" FAILURES_OF_TASK ") AS failures, sum(" RETRIES_OF_TASK ") AS retries,"
    "        iif(min(state = 'success'), sum(finished_ms - started_ms), NULL) AS duration_ms"
    " FROM range"
    " CROSS JOIN task ON task.run_id = range.id"
    " GROUP BY 1, scheduled_ms),"
    "numbered AS ("
    " SELECT name, duration_ms,"
    "        ntile(" POINTS_OF_A_TREND ") OVER (PARTITION BY name ORDER BY scheduled_ms) AS point"
    " FROM night"
    " WHERE duration_ms IS NOT NULL),"
    "trend AS ("
    " SELECT name, json_group_array(mean_ms) AS durations"
    " FROM (SELECT name, sum(duration_ms) / count(*) AS mean_ms"
    "       FROM numbered GROUP BY name, point ORDER BY name, point)"
    " GROUP BY name)"
    "SELECT name, is_table AS \"is_table:flag\", run AS last_run, max(scheduled_ms) AS last_run_ms,"
    "       sum(failures) AS failures, sum(retries) AS retries,"
    "       coalesce(durations, '[]') AS \"durations_ms:json\""
    " FROM night"
    " LEFT JOIN trend USING (name)"
    " GROUP BY name";

static bool open_dag(ReportReader *reader, const StatusQuery *query, Error *err)
{
    return reader_open(reader, query, err) && reader_check_dag(reader, err);
}

static bool find_page_start(ReportReader *reader, int64_t *before_ms, Error *err)
{
    const StatusQuery *query = reader->query;
    SqlValue dag = sql_text(query->dag);

    if (!query->before)
        return true;

    SCOPED(rows_release)
    Rows rows = state_read(reader->state, start_sql, SQL_VALUES(dag, sql_text(query->before)));
    if (!rows_next(&rows))
        return error_set(err, ERROR_MISSING, "%s has no run %s", query->dag, query->before);
    *before_ms = rows_integer(&rows, 0);
    return true;
}

static json_t *describe_run(ReportReader *reader, int64_t run_id)
{
    SqlValue id = sql_integer(run_id);
    json_t *run = run_summary(reader, run_id);

    json_object_set_new(run, "tables", reader_list(reader, tables_sql, SQL_VALUES(id)));
    json_object_set_new(run, "tasks", reader_list(reader, tasks_sql, SQL_VALUES(id)));
    return run;
}

static json_t *list_page(ReportReader *reader, int64_t before_ms)
{
    SqlValue dag = sql_text(reader->query->dag);
    SqlValue before = sql_integer(before_ms);
    int64_t limit = reader->query->limit;
    const char *previous = state_read_text(reader->state, &reader->arena, previous_sql,
                                           SQL_VALUES(dag, before, sql_integer(limit)));
    SCOPED(rows_release) Rows rows = state_read(reader->state, page_sql, SQL_VALUES(dag, before));
    json_t *runs = json_array();
    json_t *run = NULL;
    bool has_more = rows_next(&rows);

    for (int64_t listed = 0; has_more && listed < limit; listed++) {
        run = describe_run(reader, rows_integer(&rows, 0));
        json_array_append_new(runs, run);
        has_more = rows_next(&rows);
    }
    return json_pack("{so sO? ss?}", "runs", runs, "next",
                     has_more ? document_get(run, "run") : NULL, "previous", previous);
}

bool report_history(const StatusQuery *query, json_t **out, Error *err)
{
    SCOPED(reader_release) ReportReader reader = {0};
    int64_t before_ms = NEVER_MS;

    return open_dag(&reader, query, err) && find_page_start(&reader, &before_ms, err) &&
           reader_finish(&reader, list_page(&reader, before_ms), out, err);
}

static int64_t runs_in_range(ReportReader *reader)
{
    const StatusQuery *query = reader->query;
    int64_t tasks = state_read_integer(reader->state, size_sql, SQL_VALUES(sql_text(query->dag)));

    return MIN(query->limit, MAX(MOST_TASKS_A_RANGE / MAX(tasks, 1), 1));
}

bool report_trends(const StatusQuery *query, json_t **out, Error *err)
{
    SCOPED(reader_release) ReportReader reader = {0};

    if (!open_dag(&reader, query, err))
        return false;

    SqlValue dag = sql_text(query->dag);
    SqlValue limit = sql_integer(runs_in_range(&reader));
    json_t *range = reader_object(&reader, range_sql, SQL_VALUES(dag, limit));

    json_object_set_new(range, "trends", reader_list(&reader, trends_sql, SQL_VALUES(dag, limit)));
    return reader_finish(&reader, range, out, err);
}
