#include "engine/state/report/timeline/critical_path.h"

#include "base/clock.h"

/* A task that starts later than this after another has ended did not take over its slot. */
enum { LONGEST_HANDOVER_MS = SECOND_MS };

/* One period of a task's work; `period.to_ms` is 0 if there is none. */
typedef struct {
    size_t task;
    size_t position; /* As course_work counts. */
    Period period;
} Work;

static Work last_work(const RunCourse *course, size_t task, int64_t by_ms)
{
    Work last = {0};
    Period period;

    for (size_t i = 0; course_work(&course->tasks[task], i, &period) && period.to_ms <= by_ms; i++)
        last = (Work){task, i, period};
    return last;
}

static Work later_of(Work a, Work b)
{
    return b.period.to_ms >= a.period.to_ms ? b : a;
}

/* Of the tasks that it comes after, and its own attempt before. The forecast may be a few seconds
 * old, and so start a task before the present, to which running ones have lasted. */
static Work last_awaited(const RunCourse *course, Work work)
{
    const TaskCourse *own = &course->tasks[work.task];
    TaskList after = course->dag->tasks[work.task].after;
    int64_t by_ms = work.position < own->attempts.count ? work.period.from_ms : NEVER_MS;
    Work last = {0};

    if (work.position > 0)
        last = (Work){work.task, work.position - 1, own->attempts.items[work.position - 1]};
    for (size_t i = 0; i < after.count; i++)
        last = later_of(last, last_work(course, after.items[i], by_ms));
    return last;
}

/* From when nothing but a slot was lacking. */
static int64_t queued_since_ms(const RunCourse *course, Work work, Work awaited)
{
    const TaskCourse *own = &course->tasks[work.task];
    int64_t start_ms = work.period.from_ms;
    int64_t since_ms = course_ready_ms(course, work.task, start_ms, true);

    for (size_t i = 0; i < own->wait_count && own->waits[i].from_ms <= start_ms; i++)
        since_ms = MAX(since_ms, own->waits[i].to_ms);
    return MAX(since_ms, awaited.period.to_ms);
}

static Work slot_holder(const RunCourse *course, const SlotEvent *freed, Period queued)
{
    if (!freed || freed->at_ms - HANDOVER_MS <= queued.from_ms ||
        freed->at_ms < queued.to_ms - LONGEST_HANDOVER_MS)
        return (Work){0};

    Work holder = last_work(course, freed->task, freed->at_ms);

    return holder.period.from_ms < queued.to_ms ? holder : (Work){0};
}

static Work work_before(const RunCourse *course, const Slots *slots, Work work)
{
    const DagPool *pool = course->dag->tasks[work.task].pool;
    Work awaited = last_awaited(course, work);
    Period queued = {queued_since_ms(course, work, awaited), work.period.from_ms};
    Work holder = slot_holder(course, slots_last_freed(slots, pool, queued.to_ms), queued);

    if (pool && !holder.period.to_ms)
        holder = slot_holder(course, slots_last_freed(slots, NULL, queued.to_ms), queued);
    return holder.period.to_ms ? holder : awaited;
}

json_t *critical_path_list(const RunCourse *course, const Slots *slots)
{
    const Dag *dag = course->dag;
    size_t most_steps = slots->count; /* Against a circle, should the clock have been set back. */
    bool *is_listed = arena_new(course->arena, dag->task_count, sizeof *is_listed);
    size_t *backwards = arena_new(course->arena, dag->task_count, sizeof *backwards);
    size_t count = 0;
    json_t *path = json_array();
    Work work = {0};

    if (json_array_size(course->attempts) == 0)
        return path;
    for (size_t i = 0; i < dag->task_count; i++)
        work = later_of(work, last_work(course, dag->order[i], NEVER_MS));
    for (size_t step = 0; work.period.to_ms && step < most_steps; step++) {
        if (!is_listed[work.task])
            backwards[count++] = work.task;
        is_listed[work.task] = true;
        work = work_before(course, slots, work);
    }
    while (count > 0)
        json_array_append_new(path, json_string(dag->tasks[backwards[--count]].id));
    return path;
}
