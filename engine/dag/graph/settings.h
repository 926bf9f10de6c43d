/* From settings to the fields that the scheduler reads. */
#pragma once

#include "base/settings/running.h"
#include "engine/dag/dag.h"

/* Fills all that comes from dag->settings. */
bool build_top_level(Dag *dag, Error *err);

/* Lays the running keys of a table, a step or a task over those that it inherits, of which `after`
 * is not one. `block` may be NULL. */
RunningSettings running_within(RunningSettings outer, const json_t *block, Arena *arena);

/* Each fills all of a task but its id, its table and its edges; a step's also leaves out its
 * fingerprint. */
void build_step(Dag *dag, const TableSettings *table, Step step, const RunningSettings *running,
                DagTask *task);
void build_free_task(Dag *dag, const json_t *settings, const RunningSettings *running,
                     DagTask *task);
