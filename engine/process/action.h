/* What nightjar-task does once, outside any run's graph: a connection test, a gate, an alert. */
#pragma once

#include "engine/dag/dag.h"
#include "nightjar/attempt.h"

/* Everything is borrowed. */
typedef struct {
    const char *name; /* As in tasks/actions.h. */
    const Dag *dag;
    const RunStart *run;   /* The night that it concerns; NULL for today. */
    const DagTable *table; /* Becomes the spec's `table`; may be NULL. */
    const char *load_id;   /* May be NULL. */
    json_t *arguments;     /* May be NULL. */
    int64_t timeout_ms;    /* After which action_run kills it; 0 for never. */
    bool shows_log;        /* action_run lets its log through to standard error. */
} Action;

/* For commands: runs the action and waits. It prints to this process's standard output. False, with
 * the action's own error, unless it succeeded. Release `result` either way; it must start
 * zeroed. */
bool action_run(const char *home, const Action *action, AttemptResult *result, Error *err);

/* The members of a spec that steps and one-off actions fill alike. `table` is a new reference. */
AttemptSpec action_spec(Arena *arena, const char *home, const Action *action);

/* Makes a fresh folder that holds the action's spec: under `parent` if that is not NULL and has
 * room, or else in the temporary folder or in memory, so that an alert can leave a full disk. The
 * caller removes it. */
bool action_prepare(Arena *arena, const char *home, const char *parent, const Action *action,
                    const char **folder, Error *err);

/* Reads the result that a process left in `folder`. If there is none, or it cannot be read, the
 * result is a failure that includes `how_it_ended`: "was killed by signal 9". */
void action_collect(const char *folder, const char *how_it_ended, AttemptResult *out);
