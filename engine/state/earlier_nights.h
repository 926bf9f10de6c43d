/* Whether an earlier night must load a table first. */
#pragma once

#include "engine/dag/dag.h"
#include "engine/state/state.h"
#include "nightjar/task_state.h"

typedef struct {
    int64_t run_id;
    const char *run;
    TaskState publish;
} UnfinishedNight;

/* Of the nights before `before_ms` that did not skip the table, the latest, unless it published. */
bool earlier_nights_find_unfinished(State *state, Arena *arena, const Dag *dag,
                                    const DagTable *table, int64_t before_ms, UnfinishedNight *out);
