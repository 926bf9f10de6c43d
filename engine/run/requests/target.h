/* A table or a task that a person has named. */
#pragma once

#include "engine/dag/dag.h"

/* Its tasks are the `count` from `first`. */
typedef struct {
    const DagTable *table; /* The table, or the step's; NULL for a free task. */
    size_t first;
    size_t count;
} Target;

/* An unknown name is an ERROR_CONFIG that suggests the nearest. */
bool target_find(const Dag *dag, const char *name, Target *out, Error *err);

/* Checks an array of names, which may be NULL. */
bool targets_check(const Dag *dag, const json_t *names, Error *err);

/* One of an array that has been checked. */
Target target_at(const Dag *dag, const json_t *names, size_t position);
