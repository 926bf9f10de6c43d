#include "engine/state/report/timeline/causes.h"

#include "base/clock.h"

/* Whether `period` holds the wait's start. Either way, the wait is cut where that changes. */
static bool starts_within(Wait *wait, Period period)
{
    if (period.to_ms <= wait->from_ms)
        return false;

    bool is_within = period.from_ms <= wait->from_ms;

    wait->to_ms = MIN(wait->to_ms, is_within ? period.to_ms : period.from_ms);
    return is_within;
}

static bool starts_within_any(Wait *wait, Periods periods)
{
    for (size_t i = 0; i < periods.count; i++) {
        if (starts_within(wait, periods.items[i]))
            return true;
    }
    return false;
}

static bool starts_before(Wait *wait, int64_t limit_ms)
{
    return starts_within(wait, (Period){0, limit_ms});
}

static bool explain(Wait *wait, WaitKind kind, const char *reason)
{
    wait->kind = kind;
    wait->reason = reason;
    return true;
}

static bool by_stored_wait(const TaskCourse *task, Wait *wait)
{
    for (size_t i = 0; i < task->wait_count; i++) {
        const Wait *stored = &task->waits[i];

        if (stored->is_in_attempt == wait->is_in_attempt &&
            starts_within(wait, (Period){stored->from_ms, stored->to_ms}))
            return explain(wait, stored->kind, stored->reason);
    }
    return false;
}

static bool by_paused_link(const Evidence *evidence, size_t task, Wait *wait)
{
    const DagLink *const *links = evidence->course->dag->tasks[task].links;

    for (size_t i = 0; i < evidence->windows->count; i++) {
        const RateWindow *window = &evidence->windows->items[i];
        bool is_its_own = window->link == links[0] || window->link == links[1];

        if (is_its_own && window->bytes_per_second == 0 && starts_within(wait, window->period))
            return explain(
                wait, WAIT_PAUSED,
                arena_printf(evidence->course->arena, "the link %s is paused", window->link->name));
    }
    return false;
}

static bool by_group(const RunCourse *course, const Gap *gap, Wait *wait)
{
    return starts_before(wait, gap->group_ready_ms) &&
           explain(wait, WAIT_WAITING,
                   arena_printf(course->arena, "the rest of its group %s is not ready",
                                course->dag->tasks[gap->task].table->group));
}

static bool by_paused_dag(const RunCourse *course, const Gap *gap, Wait *wait)
{
    return !starts_before(wait, gap->wanted_ms) && starts_within_any(wait, course->pauses) &&
           explain(wait, WAIT_PAUSED, "the DAG is paused");
}

/* Before the first engine that kept such records, there is no telling what lay between attempts. */
static bool by_lack_of_records(const RunCourse *course, const Gap *gap, Wait *wait)
{
    const Periods *attended = &course->attended;

    if (!starts_before(wait, attended->count > 0 ? attended->items[0].from_ms : NEVER_MS))
        return false;
    return gap->follows_attempt ? explain(wait, WAIT_RETRY, "it waits to be run again")
                                : explain(wait, WAIT_WAITING, "the reason was not recorded");
}

static bool by_lack_of_engine(const RunCourse *course, Wait *wait)
{
    return !starts_within_any(wait, course->attended) &&
           explain(wait, WAIT_WAITING, "no engine is running this night");
}

/* Other runs may have filled a pool that this one did not. */
static void by_lack_of_slot(const Evidence *evidence, size_t task, Wait *wait)
{
    const DagPool *pool = evidence->course->dag->tasks[task].pool;
    Arena *arena = evidence->course->arena;
    int64_t middle_ms = wait->from_ms + (wait->to_ms - wait->from_ms) / 2;
    const char *reason = "every job slot is taken";

    if (pool && slots_pool_was_full(evidence->slots, pool, middle_ms))
        reason = arena_printf(arena, "the pool %s is full", pool->name);
    else if (pool)
        reason = arena_printf(arena, "%s, or other runs fill the pool %s", reason, pool->name);
    explain(wait, WAIT_QUEUED, reason);
}

Wait cause_in_gap(const Evidence *evidence, const Gap *gap, int64_t at_ms)
{
    const RunCourse *course = evidence->course;
    Wait wait = {.from_ms = at_ms, .to_ms = gap->period.to_ms};
    bool is_settled = by_group(course, gap, &wait) || by_paused_dag(course, gap, &wait) ||
                      by_stored_wait(&course->tasks[gap->task], &wait) ||
                      starts_before(&wait, gap->wanted_ms) ||
                      by_paused_link(evidence, gap->task, &wait) ||
                      by_lack_of_records(course, gap, &wait) || by_lack_of_engine(course, &wait);

    if (!is_settled)
        by_lack_of_slot(evidence, gap->task, &wait);
    return wait;
}

Wait cause_in_attempt(const Evidence *evidence, size_t task, Period attempt, int64_t at_ms)
{
    Wait wait = {.from_ms = at_ms, .to_ms = attempt.to_ms, .is_in_attempt = true};

    if (!by_paused_link(evidence, task, &wait))
        by_stored_wait(&evidence->course->tasks[task], &wait);
    return wait;
}
