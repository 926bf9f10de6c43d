#include "engine/run/attempts/supervise.h"

#include "engine/run/core/attempt.h"

/* Between being asked to end and being killed: enough to cancel a job in a cloud warehouse. */
enum { STOP_GRACE_MS = 10 * SECOND_MS };

static void signal_attempt(Attempt *attempt, bool force)
{
    Process *process = &attempt->process;

    process->executor->driver->stop(process->executor, process, force);
    attempt->kill_ms = force ? NEVER_MS : clock_now_ms() + STOP_GRACE_MS;
}

void attempts_interrupt(Engine *engine, bool at_once)
{
    Attempt *attempt;

    TAILQ_FOREACH (attempt, &engine->attempts, siblings) {
        if (attempt->stop_cause == STOP_NONE)
            attempt_stop(attempt, STOP_INTERRUPT, NULL);
        if (at_once)
            attempt->kill_ms = 0;
    }
}

static void count_idle_time(Attempt *attempt, int64_t now_ms)
{
    if (attempt->idle_since_ms) {
        attempt->idle_ms += now_ms - attempt->idle_since_ms;
        attempt->last_activity_ms = now_ms;
    }
    attempt->idle_since_ms = attempt->has_no_bandwidth || attempt->process.is_queued ? now_ms : 0;
}

static int64_t enforce_limits(Attempt *attempt, int64_t now_ms)
{
    const DagTask *task = attempt_task(attempt);
    int64_t timeout_at_ms = NEVER_MS;
    int64_t stall_at_ms = NEVER_MS;

    if (task->timeout_ms)
        timeout_at_ms = attempt->started_ms + attempt->idle_ms + task->timeout_ms;
    if (task->stall_timeout_ms) {
        if (now_ms >= attempt->last_activity_ms + task->stall_timeout_ms) {
            int64_t output_ms = attempt_last_output_ms(attempt);

            attempt->last_activity_ms = MAX(attempt->last_activity_ms, output_ms);
        }
        stall_at_ms = attempt->last_activity_ms + task->stall_timeout_ms;
    }
    if (now_ms >= timeout_at_ms)
        attempt_stop(attempt, STOP_TIMEOUT, NULL);
    else if (now_ms >= stall_at_ms)
        attempt_stop(attempt, STOP_STALL, NULL);
    return MIN(timeout_at_ms, stall_at_ms);
}

static int64_t supervise(Attempt *attempt, int64_t now_ms)
{
    count_idle_time(attempt, now_ms);
    if (attempt->stop_cause != STOP_NONE) {
        if (attempt->must_be_signalled || now_ms >= attempt->kill_ms)
            signal_attempt(attempt, now_ms >= attempt->kill_ms);
        attempt->must_be_signalled = false;
        return attempt->kill_ms;
    }
    if (!attempt->idle_since_ms)
        return enforce_limits(attempt, now_ms);

    /* A drain would otherwise last until the link's window opens. */
    if (attempt->run->engine->phase == ENGINE_DRAINING)
        attempt_stop(attempt, STOP_INTERRUPT, NULL);
    return NEVER_MS;
}

int64_t attempts_supervise(Engine *engine, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;
    Attempt *attempt;

    TAILQ_FOREACH (attempt, &engine->attempts, siblings) {
        int64_t due_ms = supervise(attempt, now_ms);

        wake_ms = MIN(wake_ms, due_ms);
    }
    return wake_ms;
}

bool attempts_need_engine(const Engine *engine)
{
    const Attempt *attempt;

    TAILQ_FOREACH (attempt, &engine->attempts, siblings) {
        if (attempt->run->is_active || attempt->stop_cause != STOP_NONE)
            return true;
    }
    return false;
}

void attempts_discard(Engine *engine)
{
    for (Attempt *attempt; (attempt = TAILQ_FIRST(&engine->attempts));) {
        Process *process = &attempt->process;

        if (attempt->is_launched && !attempt->is_adopted)
            process->executor->driver->stop(process->executor, process, true);
        attempt_remove(attempt);
        attempt_free(attempt);
    }
}
