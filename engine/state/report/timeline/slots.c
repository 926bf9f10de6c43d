#include "engine/state/report/timeline/slots.h"

#include <stdlib.h>

static int compare_events(const void *left, const void *right)
{
    const SlotEvent *a = left;
    const SlotEvent *b = right;

    if (a->pool != b->pool)
        return (uintptr_t)a->pool < (uintptr_t)b->pool ? -1 : 1;
    return (a->at_ms > b->at_ms) - (a->at_ms < b->at_ms);
}

static void add_use(Slots *slots, const DagPool *pool, size_t task, Period period)
{
    slots->taken[slots->count] = (SlotEvent){pool, period.from_ms, task};
    slots->freed[slots->count++] = (SlotEvent){pool, period.to_ms, task};
}

static void add_uses(Slots *slots, const RunCourse *course, size_t task, Period period)
{
    const DagPool *pool = course->dag->tasks[task].pool;

    add_use(slots, NULL, task, period);
    if (pool)
        add_use(slots, pool, task, period);
}

Slots slots_of_course(const RunCourse *course)
{
    size_t most = 2 * (json_array_size(course->attempts) + course->dag->task_count);
    Slots slots = {
        .taken = arena_new(course->arena, most, sizeof(SlotEvent)),
        .freed = arena_new(course->arena, most, sizeof(SlotEvent)),
    };

    for (size_t task = 0; task < course->dag->task_count; task++) {
        Period period;

        for (size_t i = 0; course_work(&course->tasks[task], i, &period); i++)
            add_uses(&slots, course, task, period);
    }
    qsort(slots.taken, slots.count, sizeof(SlotEvent), compare_events);
    qsort(slots.freed, slots.count, sizeof(SlotEvent), compare_events);
    return slots;
}

/* How many events come no later than `limit` in their order. */
static size_t count_up_to(const SlotEvent *events, size_t count, SlotEvent limit)
{
    size_t low = 0;
    size_t high = count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (compare_events(&events[middle], &limit) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The pools that come before it count alike in both lists. */
bool slots_pool_was_full(const Slots *slots, const DagPool *pool, int64_t at_ms)
{
    size_t taken = count_up_to(slots->taken, slots->count, (SlotEvent){pool, at_ms, 0});
    size_t freed =
        count_up_to(slots->freed, slots->count, (SlotEvent){pool, at_ms - HANDOVER_MS, 0});

    return taken >= freed + (size_t)pool->size;
}

const SlotEvent *slots_last_freed(const Slots *slots, const DagPool *pool, int64_t at_ms)
{
    size_t count = count_up_to(slots->freed, slots->count, (SlotEvent){pool, at_ms, 0});

    return count > 0 && slots->freed[count - 1].pool == pool ? &slots->freed[count - 1] : NULL;
}
