/* Whether an earlier night must load a table first. */
#pragma once

#include "engine/dag/dag.h"
#include "engine/state/state.h"
#include "nightjar/task_state.h"

typedef struct {
    int64_t run_id;
    const char *run;
    TaskState publish;
    const char *first_run; /* The earliest of those since the last that is published. */
} UnfinishedNight;

/* Of the nights before `before_ms` that did not skip the table, the latest, unless its load is
 * published and not rolled back. */
bool earlier_nights_find_unfinished(State *state, Arena *arena, const Dag *dag,
                                    const DagTable *table, int64_t before_ms, UnfinishedNight *out);

/* Whether the run has published the table, and no rollback has followed. Loading it again then
 * waits for no earlier night, since none could be published. */
bool earlier_nights_are_passed(State *state, int64_t run_id, const char *table);

/* A new object with the state of the table's publish in each of the latest nights before that. */
json_t *earlier_nights_list(State *state, const Dag *dag, const DagTable *table, int64_t before_ms);
