/* Work that nightjar-task does outside any run's graph: a look at a connection, a gate, an alert.
 */
#pragma once

#include "engine/dag/dag.h"
#include "nightjar/attempt.h"

/* Everything is borrowed. */
typedef struct {
    const char *action; /* As in tasks/actions.h. */
    const Dag *dag;
    const RunStart *run;   /* The night that it concerns; NULL for today. */
    const DagTable *table; /* Becomes the spec's `table`; may be NULL. */
    const char *load_id;   /* May be NULL. */
    json_t *arguments;     /* May be NULL. */
    bool shows_log;        /* errand_run lets its log through to standard error. */
} Errand;

/* For commands: runs the errand and waits. It prints to this process's standard output. False, with
 * the errand's own error, unless it succeeded. Release `result` either way; it must start zeroed.
 */
bool errand_run(const char *home, const Errand *errand, AttemptResult *result, Error *err);

/* The members of a spec that steps and errands fill alike. `table` is a new reference. */
AttemptSpec errand_spec(Arena *arena, const char *home, const Errand *errand);

/* Makes a fresh folder under `parent` that holds the errand's spec. The caller removes it. */
bool errand_prepare(Arena *arena, const char *home, const char *parent, const Errand *errand,
                    const char **folder, Error *err);

/* Reads the result that a process left in `folder`. If there is none, or it cannot be read, the
 * result is a failure that tells `how_it_ended`: "was killed by signal 9". */
void errand_collect(const char *folder, const char *how_it_ended, AttemptResult *out);
