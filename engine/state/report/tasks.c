#include <inttypes.h>

#include "base/document.h"
#include "base/text.h"
#include "engine/state/home.h"
#include "engine/state/report/lists.h"
#include "engine/state/report/report.h"
#include "engine/state/report/run_summary.h"
#include "nightjar/attempt.h"

#define SELECT_TASK                                                                                \
    "SELECT name AS id, table_name AS \"table\", step, state, attempts, error, reason,"            \
    "       started_ms, finished_ms, not_before_ms, forecast_start_ms, forecast_finish_ms,"        \
    "       owner, runbook, coalesce(after, '[]') AS \"after:json\""                               \
    " FROM task"

static const char tasks_sql[] = SELECT_TASK " WHERE run_id = ? ORDER BY position";
static const char task_sql[] = SELECT_TASK " WHERE run_id = ? AND name = ?";

static const char attempts_sql[] =
    "SELECT number, executor, started_ms, finished_ms, outcome, error"
    " FROM attempt"
    " WHERE run_id = ? AND task = ?"
    " ORDER BY number";

static void add_progress(Reading *reading, json_t *task)
{
    AttemptProgress progress;

    if (!text_equal(document_text(task, "state", NULL), "running"))
        return;

    const char *folder = home_attempt_folder(&reading->arena, reading_run_folder(reading),
                                             document_text(task, "id", ""),
                                             (int)document_integer(task, "attempts", 0));
    if (attempt_progress_read(folder, &progress))
        json_object_set_new(task, "progress",
                            json_pack("{sI sI sI}", "rows", (json_int_t)progress.rows, "bytes",
                                      (json_int_t)progress.bytes, "total_bytes",
                                      (json_int_t)progress.total_bytes));
}

json_t *list_tasks(Reading *reading)
{
    json_t *tasks = reading_list(reading, tasks_sql, SQL_VALUES(sql_integer(reading->run_id)));
    size_t position;
    json_t *task;

    json_array_foreach (tasks, position, task)
        add_progress(reading, task);
    return tasks;
}

static bool suggest_task(Reading *reading, Error *err)
{
    const StatusQuery *query = reading->query;
    SCOPED(rows_release)
    Rows rows = state_read(reading->state, "SELECT name FROM task WHERE run_id = ?",
                           SQL_VALUES(sql_integer(reading->run_id)));
    Nearest nearest = {.word = query->name};

    while (rows_next(&rows))
        nearest_offer(&nearest, arena_copy(&reading->arena, rows_text(&rows, 0)));
    return error_set(
        err, ERROR_MISSING, "%s %s has no task %s%s", query->dag, reading->run_name, query->name,
        nearest.best ? arena_printf(&reading->arena, "; did you mean %s?", nearest.best) : "");
}

static bool open_task(Reading *reading, const StatusQuery *query, json_t **out, Error *err)
{
    if (!reading_open_run(reading, query, err))
        return false;
    *out = reading_object(reading, task_sql,
                          SQL_VALUES(sql_integer(reading->run_id), sql_text(query->name)));
    return *out || (state_check(reading->state, err) && suggest_task(reading, err));
}

bool report_task(const StatusQuery *query, json_t **out, Error *err)
{
    SCOPED(reading_release) Reading reading = {0};
    json_t *task = NULL;

    if (!open_task(&reading, query, &task, err))
        return false;
    add_progress(&reading, task);
    json_object_set_new(task, "engine", brief_of_engine(&reading, reading.run_id));
    json_object_set_new(
        task, "history",
        reading_list(&reading, attempts_sql,
                     SQL_VALUES(sql_integer(reading.run_id), sql_text(query->name))));
    return reading_finish(&reading, task, out, err);
}

bool report_log_path(const StatusQuery *query, Arena *arena, const char **out, Error *err)
{
    SCOPED(reading_release) Reading reading = {0};
    SCOPED(document_release) json_t *task = NULL;

    if (!open_task(&reading, query, &task, err))
        return false;

    const char *id = document_text(task, "id", "");
    int64_t attempts = document_integer(task, "attempts", 0);
    if (attempts == 0)
        return error_set(err, ERROR_MISSING, "%s has not started: it is %s", id,
                         document_text(task, "state", ""));
    if (query->attempt > attempts)
        return error_set(err, ERROR_MISSING, "%s has had only %" PRId64 " attempt%s", id, attempts,
                         text_plural(attempts));
    *out = home_attempt_log(arena, reading_run_folder(&reading), id,
                            (int)(query->attempt ? query->attempt : attempts));
    return true;
}
