#include "engine/state/report/timeline/course.h"

#include "base/clock.h"
#include "base/document.h"
#include "base/text.h"
#include "engine/state/report/run_summary.h"
#include "engine/state/runs.h"
#include "engine/state/tasks.h"

void periods_add(Periods *periods, Arena *arena, Period period)
{
    periods->items = arena_extend(arena, periods->items, periods->count, sizeof period);
    periods->items[periods->count++] = period;
}

static Rows read_of_run(ReportReader *reader, const char *sql)
{
    return state_read(reader->state, sql, SQL_VALUES(sql_integer(reader->run_id)));
}

static TaskCourse *task_named(const RunCourse *course, const char *id)
{
    const DagTask *task = dag_find_task(course->dag, id);

    return task ? &course->tasks[task - course->dag->tasks] : NULL;
}

static void read_tasks(ReportReader *reader, RunCourse *course)
{
    enum { NAME, STATE, FINISHED, FORECAST_START, FORECAST_FINISH };
    SCOPED(rows_release)
    Rows rows =
        read_of_run(reader, "SELECT name, state, finished_ms, forecast_start_ms, forecast_finish_ms"
                            "  FROM task"
                            " WHERE run_id = ?");

    while (rows_next(&rows)) {
        TaskCourse *task = task_named(course, rows_text(&rows, NAME));

        if (!task)
            continue;
        task_state_named(rows_text(&rows, STATE), &task->state);
        task->finished_ms = rows_integer(&rows, FINISHED);
        if (course->is_live && !task_state_is_final(task->state) &&
            !rows_is_null(&rows, FORECAST_FINISH))
            task->forecast =
                (Period){rows_integer(&rows, FORECAST_START), rows_integer(&rows, FORECAST_FINISH)};
    }
}

/* Also sets the attempt's `seen_ms`. */
static Period period_of_attempt(ReportReader *reader, const RunCourse *course, json_t *attempt)
{
    AttemptKey key = {reader->run_id, document_text(attempt, "task", ""),
                      (int)document_integer(attempt, "number", 0)};
    Period period = {document_integer(attempt, "started_ms", 0),
                     document_integer(attempt, "finished_ms", 0)};

    if (period.to_ms)
        return period;
    if (course->is_live)
        return (Period){period.from_ms, course->until_ms};
    period.to_ms =
        attempts_last_seen_ms(reader->state, key, reader_run_folder(reader), period.from_ms);
    json_object_set_new(attempt, "seen_ms", json_integer(period.to_ms));
    return period;
}

static void read_attempts(ReportReader *reader, RunCourse *course)
{
    size_t position;
    json_t *attempt;

    course->attempts =
        reader_list(reader,
                    "SELECT task, number, started_ms, finished_ms, NULL AS seen_ms, outcome"
                    "  FROM attempt"
                    " WHERE run_id = ?"
                    " ORDER BY started_ms, task",
                    SQL_VALUES(sql_integer(reader->run_id)));
    json_array_foreach (course->attempts, position, attempt) {
        TaskCourse *task = task_named(course, document_text(attempt, "task", ""));
        Period period = period_of_attempt(reader, course, attempt);

        course->until_ms = MAX(course->until_ms, period.to_ms);
        if (task)
            periods_add(&task->attempts, course->arena, period);
    }
}

static void read_waits(ReportReader *reader, RunCourse *course)
{
    SCOPED(document_release)
    json_t *waits = reader_list(reader,
                                "SELECT task, kind, from_ms, to_ms, reason,"
                                "       in_attempt AS \"in_attempt:flag\""
                                "  FROM wait"
                                " WHERE run_id = ?"
                                " ORDER BY task, from_ms",
                                SQL_VALUES(sql_integer(reader->run_id)));
    size_t position;
    json_t *wait;

    json_array_foreach (waits, position, wait) {
        TaskCourse *task = task_named(course, document_text(wait, "task", ""));

        if (!task)
            continue;
        task->waits = arena_extend(course->arena, task->waits, task->wait_count, sizeof(Wait));
        task->waits[task->wait_count++] = (Wait){
            .kind = wait_kind_named(document_text(wait, "kind", "")),
            .from_ms = document_integer(wait, "from_ms", 0),
            .to_ms = document_integer(wait, "to_ms", NEVER_MS),
            .reason = arena_copy(course->arena, document_text(wait, "reason", "")),
            .is_in_attempt = document_flag(wait, "in_attempt", false),
        };
    }
}

/* From the last request before the run, which says how it began, to the run's end. */
static void read_pauses(ReportReader *reader, RunCourse *course)
{
    SCOPED(rows_release)
    Rows rows = state_read(
        reader->state,
        "SELECT verb = 'pause', asked_ms"
        "  FROM request"
        " WHERE dag = ?1 AND run_id IS NULL AND verb IN ('pause', 'resume') AND asked_ms <= ?3"
        "   AND id >= coalesce((SELECT id FROM request"
        "                        WHERE dag = ?1 AND run_id IS NULL AND asked_ms < ?2"
        "                          AND verb IN ('pause', 'resume')"
        "                        ORDER BY id DESC LIMIT 1), 0)"
        " ORDER BY id",
        SQL_VALUES(sql_text(reader->query->dag), sql_integer(course->started_ms),
                   sql_integer(course->until_ms)));
    Periods *pauses = &course->pauses;
    bool is_paused = false;

    while (rows_next(&rows)) {
        bool was_paused = is_paused;

        is_paused = rows_integer(&rows, 0);
        if (is_paused && !was_paused)
            periods_add(pauses, course->arena, (Period){rows_integer(&rows, 1), NEVER_MS});
        if (was_paused && !is_paused)
            pauses->items[pauses->count - 1].to_ms = rows_integer(&rows, 1);
    }
}

/* The last engine was there to the end, as far as anything is known of the run. */
static void read_engine_spans(ReportReader *reader, RunCourse *course)
{
    SCOPED(rows_release)
    Rows rows = read_of_run(
        reader, "SELECT from_ms, seen_ms FROM engine_span WHERE run_id = ? ORDER BY from_ms");
    Periods *attended = &course->attended;

    while (rows_next(&rows)) {
        Period span = {rows_integer(&rows, 0), rows_integer(&rows, 1)};

        periods_add(attended, course->arena, span);
        course->until_ms = MAX(course->until_ms, span.to_ms);
    }
    if (attended->count > 0)
        attended->items[attended->count - 1].to_ms = NEVER_MS;
}

static void read_times(ReportReader *reader, RunCourse *course)
{
    enum { STARTED, ENDED, DEADLINE, FORECAST };
    SCOPED(document_release) json_t *engine = run_summary_engine(reader, reader->run_id);
    SCOPED(rows_release)
    Rows rows = read_of_run(reader, "SELECT started_ms, coalesce(finished_ms, started_ms),"
                                    "       max(coalesce(deadline_ms, 0),"
                                    "           (SELECT coalesce(max(deadline_ms), 0)"
                                    "              FROM run_table WHERE run_id = run.id)),"
                                    "       forecast_ms"
                                    "  FROM run"
                                    " WHERE id = ?");

    if (!rows_next(&rows))
        return;
    course->is_live = text_equal(json_string_value(engine), "alive");
    course->started_ms = rows_integer(&rows, STARTED);
    course->until_ms = course->is_live ? clock_now_ms() : rows_integer(&rows, ENDED);
    course->horizon_ms = MAX(rows_integer(&rows, DEADLINE), rows_integer(&rows, FORECAST));
}

bool course_read(ReportReader *reader, RunCourse *out, Error *err)
{
    RunRecord run = {0};

    runs_get(reader->state, reader->run_id, &run);
    if (!graphs_thaw(reader->state, run.graph_id, &out->dag, err)) {
        state_check(reader->state, err);
        err->kind = ERROR_TRANSIENT;
        return false;
    }
    out->arena = &reader->arena;
    out->tasks = arena_new(out->arena, out->dag->task_count, sizeof *out->tasks);
    read_times(reader, out);
    read_tasks(reader, out);
    read_attempts(reader, out);
    read_engine_spans(reader, out);
    read_waits(reader, out);
    read_pauses(reader, out);
    out->horizon_ms = MAX(out->horizon_ms, out->until_ms);
    return true;
}

void course_release(RunCourse *course)
{
    dag_release(&course->dag);
    document_release(&course->attempts);
}

bool course_is_group_edge(const RunCourse *course, size_t task, size_t before)
{
    const DagTask *own = &course->dag->tasks[task];
    const DagTask *other = &course->dag->tasks[before];

    return own->table && own->table->group && own->step == STEP_PUBLISH && other->table &&
           other->table != own->table && text_equal(other->table->group, own->table->group);
}

bool course_work(const TaskCourse *task, size_t position, Period *out)
{
    size_t count = task->attempts.count;

    if (position >= count) {
        *out = task->forecast;
        return position == count && task->state != TASK_RUNNING && out->to_ms;
    }
    *out = task->attempts.items[position];
    if (position == count - 1 && task->state == TASK_RUNNING)
        out->to_ms = MAX(out->to_ms, task->forecast.to_ms);
    return true;
}

static int64_t last_end_ms(const TaskCourse *task, int64_t at_ms)
{
    bool was_skipped = task->state == TASK_SKIPPED && task->finished_ms <= at_ms;
    int64_t end_ms = was_skipped ? task->finished_ms : 0;
    Period work;

    for (size_t i = 0; course_work(task, i, &work) && work.to_ms <= at_ms; i++)
        end_ms = MAX(end_ms, work.to_ms);
    return end_ms;
}

int64_t course_ready_ms(const RunCourse *course, size_t task, int64_t at_ms, bool with_group)
{
    TaskList after = course->dag->tasks[task].after;
    int64_t ready_ms = course->started_ms;

    for (size_t i = 0; i < after.count; i++) {
        if (with_group || !course_is_group_edge(course, task, after.items[i]))
            ready_ms = MAX(ready_ms, last_end_ms(&course->tasks[after.items[i]], at_ms));
    }
    return ready_ms;
}
