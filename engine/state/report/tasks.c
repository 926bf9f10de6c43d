#include <inttypes.h>

#include "base/document.h"
#include "base/text.h"
#include "engine/state/home.h"
#include "engine/state/report/lists.h"
#include "engine/state/report/report.h"
#include "engine/state/report/run_summary.h"
#include "engine/state/report/waits.h"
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

static bool engine_is_alive(ReportReader *reader)
{
    SCOPED(document_release) json_t *engine = run_summary_engine(reader, reader->run_id);

    return text_equal(json_string_value(engine), "alive");
}

static void add_progress(ReportReader *reader, json_t *task)
{
    AttemptProgress progress;

    if (!document_text_is(task, "state", "running"))
        return;

    const char *folder = home_attempt_folder(&reader->arena, reader_run_folder(reader),
                                             document_text(task, "id", ""),
                                             (int)document_integer(task, "attempts", 0));
    if (!attempt_progress_read(folder, &progress))
        return;

    bool waits_for_lock = *progress.waiting && engine_is_alive(reader);
    json_object_set_new(task, "progress",
                        json_pack("{sI sI sI sb}", "rows", (json_int_t)progress.rows, "bytes",
                                  (json_int_t)progress.bytes, "total_bytes",
                                  (json_int_t)progress.total_bytes, "waits_for_lock",
                                  waits_for_lock));
    if (waits_for_lock)
        json_object_set_new(task, "reason", document_new_text(progress.waiting));
}

json_t *list_tasks(ReportReader *reader)
{
    json_t *tasks = reader_list(reader, tasks_sql, SQL_VALUES(sql_integer(reader->run_id)));
    size_t position;
    json_t *task;

    json_array_foreach (tasks, position, task)
        add_progress(reader, task);
    return tasks;
}

static bool suggest_task(ReportReader *reader, Error *err)
{
    const StatusQuery *query = reader->query;
    SCOPED(rows_release)
    Rows rows = state_read(reader->state, "SELECT name FROM task WHERE run_id = ?",
                           SQL_VALUES(sql_integer(reader->run_id)));
    Nearest nearest = {.word = query->name};

    while (rows_next(&rows))
        nearest_offer(&nearest, arena_copy(&reader->arena, rows_text(&rows, 0)));
    return error_set(
        err, ERROR_MISSING, "%s %s has no task %s%s", query->dag, reader->run_name, query->name,
        nearest.best ? arena_printf(&reader->arena, "; did you mean %s?", nearest.best) : "");
}

static bool open_task(ReportReader *reader, const StatusQuery *query, json_t **out, Error *err)
{
    if (!reader_open_run(reader, query, err))
        return false;
    *out = reader_object(reader, task_sql,
                         SQL_VALUES(sql_integer(reader->run_id), sql_text(query->name)));
    return *out || (state_check(reader->state, err) && suggest_task(reader, err));
}

bool report_task(const StatusQuery *query, json_t **out, Error *err)
{
    SCOPED(reader_release) ReportReader reader = {0};
    json_t *task = NULL;

    if (!open_task(&reader, query, &task, err))
        return false;
    add_progress(&reader, task);
    waits_mark_task(&reader, task);
    json_object_set_new(task, "engine", run_summary_engine(&reader, reader.run_id));
    json_object_set_new(task, "history",
                        reader_list(&reader, attempts_sql,
                                    SQL_VALUES(sql_integer(reader.run_id), sql_text(query->name))));
    return reader_finish(&reader, task, out, err);
}

bool report_log_path(const StatusQuery *query, Arena *arena, const char **out, Error *err)
{
    SCOPED(reader_release) ReportReader reader = {0};
    SCOPED(document_release) json_t *task = NULL;

    if (!open_task(&reader, query, &task, err))
        return false;

    const char *id = document_text(task, "id", "");
    int64_t attempts = document_integer(task, "attempts", 0);
    if (attempts == 0)
        return error_set(err, ERROR_MISSING, "%s has not started: it is %s", id,
                         document_text(task, "state", ""));
    if (query->attempt > attempts)
        return error_set(err, ERROR_MISSING, "%s has had only %" PRId64 " attempt%s", id, attempts,
                         text_plural(attempts));
    *out = home_attempt_log(arena, reader_run_folder(&reader), id,
                            (int)(query->attempt ? query->attempt : attempts));
    return true;
}
