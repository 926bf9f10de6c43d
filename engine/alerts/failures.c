#include "engine/alerts/failures.h"

#include "base/document.h"
#include "engine/alerts/raise.h"

/* So many tasks with one cause are an outage, whose further failures are batched for longer. */
enum { OUTAGE_TASKS = 4, OUTAGE_QUIET_MS = 5 * MINUTE_MS };

static Mark mark_of_task(const Run *run, size_t task)
{
    return (Mark){run->dag->name, run->record.start.id, "failed", run->dag->tasks[task].id,
                  run->tasks[task].error};
}

static Mark mark_of_outage(const Run *run, const json_t *cause)
{
    return (Mark){run->dag->name, run->record.start.id, "outage", document_text(cause, "error", ""),
                  NULL};
}

void failures_forget(Run *run, size_t task)
{
    marks_clear(run->engine->state, mark_of_task(run, task));
}

/* Those that have failed come first. The others are still being retried, and may fail too: jitter
 * spreads the last attempts of one outage over minutes. */
static json_t *unreported_tasks(const Run *run)
{
    json_t *failed = json_array();
    SCOPED(document_release) json_t *failing = json_array();

    for (size_t i = 0; i < run->dag->task_count; i++) {
        const DagTask *task = &run->dag->tasks[i];
        const TaskRecord *record = &run->tasks[i];
        bool has_failed = record->state == TASK_FAILED;

        if (!record->error || (task_state_is_final(record->state) && !has_failed) ||
            marks_since_ms(run->engine->state, mark_of_task(run, i)))
            continue;
        json_array_append_new(has_failed ? failed : failing,
                              json_pack("{ss ss? so ss? ss?}", "id", task->id, "table",
                                        task->table ? task->table->name : NULL, "error",
                                        document_new_text(record->error), "owner", task->owner,
                                        "runbook", task->runbook));
    }
    json_array_extend(failed, failing);
    return failed;
}

static size_t task_at(const Run *run, const json_t *cause, size_t position)
{
    const char *id = json_string_value(json_array_get(document_get(cause, "tasks"), position));

    return (size_t)(dag_find_task(run->dag, id) - run->dag->tasks);
}

/* Outside an outage, what is being retried may well pass, and is left out. */
static bool keep_failures(const Run *run, json_t *cause)
{
    json_t *tasks = document_get(cause, "tasks");
    size_t count = json_array_size(tasks);
    size_t failed = 0;

    while (failed < count && run->tasks[task_at(run, cause, failed)].state == TASK_FAILED)
        failed++;
    while (count < OUTAGE_TASKS && json_array_size(tasks) > failed)
        json_array_remove(tasks, failed);
    return failed > 0;
}

static json_t *unreported_causes(const Run *run)
{
    SCOPED(document_release) json_t *tasks = unreported_tasks(run);
    json_t *causes = message_causes(tasks);

    for (size_t i = json_array_size(causes); i-- > 0;) {
        if (!keep_failures(run, json_array_get(causes, i)))
            json_array_remove(causes, i);
    }
    return causes;
}

static int64_t quiet_until_ms(const Run *run, const json_t *causes)
{
    int64_t until_ms = NEVER_MS;
    size_t position;
    json_t *cause;

    json_array_foreach (causes, position, cause) {
        int64_t reported_ms = marks_since_ms(run->engine->state, mark_of_outage(run, cause));

        until_ms = MIN(until_ms, reported_ms + OUTAGE_QUIET_MS);
    }
    return until_ms;
}

/* Returns how many of its tasks are still being retried. */
static size_t mark_as_reported(Run *run, const json_t *cause)
{
    State *state = run->engine->state;
    size_t count = json_array_size(document_get(cause, "tasks"));
    size_t retried = 0;

    for (size_t i = 0; i < count; i++) {
        size_t task = task_at(run, cause, i);

        marks_set(state, mark_of_task(run, task));
        retried += run->tasks[task].state != TASK_FAILED;
    }
    if (marks_clear(state, mark_of_outage(run, cause)) || count >= OUTAGE_TASKS)
        marks_set(state, mark_of_outage(run, cause));
    return retried;
}

static void raise_alert(Run *run, const AlertNight *night, json_t *causes)
{
    SCOPED(arena_release) Arena arena = {0};
    const char *subject = message_subject(&arena, night, causes);
    size_t position;
    json_t *cause;

    json_array_foreach (causes, position, cause) {
        size_t retried = mark_as_reported(run, cause);

        if (retried == 0) {
            message_add_retry(night, cause);
            continue;
        }
        json_object_set_new(cause, "note",
                            json_sprintf("the last %zu of them are still being retried", retried));
        message_add_command(night, cause, "retry");
    }
    marks_set(run->engine->state, alert_mark(night, MARK_UNRECOVERED, NULL, NULL));
    alert_raise(run->engine, night, "failed", arena_printf(&arena, "%s failed", subject), causes);
}

int64_t failures_report(Run *run, int64_t now_ms)
{
    if (night_count(run->night, TASK_FAILED) == 0)
        return NEVER_MS;

    AlertNight night = alert_night(run);
    SCOPED(document_release) json_t *causes = unreported_causes(run);

    if (json_array_size(causes) == 0)
        return NEVER_MS;

    int64_t until_ms = quiet_until_ms(run, causes);

    if (until_ms > now_ms && run_can_continue(run) && run->engine->phase == ENGINE_WORKING)
        return until_ms;
    raise_alert(run, &night, causes);
    return NEVER_MS;
}
