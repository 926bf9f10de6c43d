/* Which tasks held the job slots and the pools' places, as far as one run shows it. */
#pragma once

#include "engine/state/report/timeline/course.h"

/* A task that had a slot to take would have started within this time. */
enum { HANDOVER_MS = 100 };

typedef struct {
    const DagPool *pool; /* NULL stands for the job slots. */
    int64_t at_ms;
    size_t task;
} SlotEvent;

/* Of the attempts and the forecast. Both lists are ordered by pool and then by time. */
typedef struct {
    SlotEvent *taken;
    SlotEvent *freed;
    size_t count;
} Slots;

Slots slots_of_course(const RunCourse *course);

bool slots_pool_was_full(const Slots *slots, const DagPool *pool, int64_t at_ms);

/* The last place of `pool` that was given back by `at_ms`, or NULL. */
const SlotEvent *slots_last_freed(const Slots *slots, const DagPool *pool, int64_t at_ms);
