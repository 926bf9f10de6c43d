/* A table with `extract.tables` stands for many. Its extract lists them, with the retries, log and
 * alerts of any task, and they then take its place in the run. */
#pragma once

#include "engine/run/core/run.h"
#include "nightjar/attempt.h"

bool expansion_is_task(const DagTask *task);

/* Adds what the `expand` action needs to know of the last run and of the other patterns. */
void expansion_add_arguments(json_t *arguments, const Run *run, const DagTable *pattern);

/* Replaces the run's graph, unless it fails. `result` is the `expand` action's. */
bool expansion_apply(Run *run, const DagTable *pattern, const AttemptResult *result, Error *err);

/* `dag` with the patterns expanded that a run has listed so far. Release `*out`. */
bool expansion_repeat(State *state, int64_t run_id, SharedDag *dag, SharedDag **out, Error *err);

bool expansion_has_happened(const Run *run);
