#include "engine/run/core/attempt.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/state/home.h"

static const char *const cause_names[] = {"none",   "timeout", "stall", "interrupt",
                                          "cancel", "skip",    "retry"};

Attempt *attempt_add(Run *run, size_t task)
{
    const DagTask *described = &run->dag->tasks[task];
    const TaskRecord *record = &run->tasks[task];
    Attempt *attempt = memory_new(1, sizeof(Attempt));
    Arena *arena = &attempt->arena;

    attempt->run = run;
    attempt->task = task;
    attempt->key = (AttemptKey){run->record.id, arena_copy(arena, described->id), record->attempts};
    attempt->started_ms = record->started_ms;
    attempt->last_activity_ms = clock_now_ms();
    attempt->kill_ms = NEVER_MS;
    attempt->process.log = home_attempt_log(arena, run->folder, described->id, record->attempts);
    if (described->kind != TASK_KIND_COMMAND)
        attempt->process.folder =
            home_attempt_folder(arena, run->folder, described->id, record->attempts);
    TAILQ_INSERT_TAIL(&run->engine->attempts, attempt, siblings);
    return attempt;
}

void attempt_remove(Attempt *attempt)
{
    TAILQ_REMOVE(&attempt->run->engine->attempts, attempt, siblings);
}

void attempt_free(Attempt *attempt)
{
    arena_release(&attempt->arena);
    free(attempt);
}

void attempts_update_positions(Run *run)
{
    Attempt *attempt;

    TAILQ_FOREACH (attempt, &run->engine->attempts, siblings) {
        if (attempt->run == run)
            attempt->task = (size_t)(dag_find_task(run->dag, attempt->key.task) - run->dag->tasks);
    }
}

const DagTask *attempt_task(const Attempt *attempt)
{
    return &attempt->run->dag->tasks[attempt->task];
}

Attempt *attempt_of_task(const Run *run, size_t task)
{
    Attempt *attempt;

    if (run->tasks[task].state != TASK_RUNNING)
        return NULL;
    TAILQ_FOREACH (attempt, &run->engine->attempts, siblings) {
        if (attempt->run == run && attempt->task == task)
            return attempt;
    }
    return NULL;
}

AttemptProgress attempt_progress(const Attempt *attempt)
{
    AttemptProgress progress = {0};

    if (attempt->process.folder)
        attempt_progress_read(attempt->process.folder, &progress);
    return progress;
}

int64_t attempt_last_output_ms(const Attempt *attempt)
{
    const Process *process = &attempt->process;
    SCOPED(memory_release)
    char *progress =
        process->folder ? memory_printf("%s/" ATTEMPT_PROGRESS_FILE, process->folder) : NULL;

    return file_modified_ms(progress ? progress : process->log);
}

/* The signal is sent by attempts_supervise, after the cause is committed: were the engine to die in
 * between, its successor would otherwise run a cancelled task again. */
void attempt_stop(Attempt *attempt, StopCause cause, const char *reason)
{
    Run *run = attempt->run;

    if (attempt->stop_cause == STOP_NONE)
        attempt->must_be_signalled = true;
    attempt->stop_cause = cause;
    attempts_record_stop(run->engine->state, attempt->key, stop_cause_name(cause));
    if (reason)
        record_set_text(&run->tasks[attempt->task].reason, reason);
    run_mark_changed(run, attempt->task);
}

const char *stop_cause_name(StopCause cause)
{
    return cause_names[cause];
}

StopCause stop_cause_named(const char *name)
{
    int found = name ? text_index(name, cause_names, COUNT_OF(cause_names)) : -1;

    return found < 0 ? STOP_NONE : (StopCause)found;
}
