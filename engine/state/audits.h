/* The outbox of skips and final failures, on their way to the warehouse's load_audit. */
#pragma once

#include "engine/state/state.h"

void audits_add(State *state, int64_t run_id, const char *table, const char *status,
                const char *note, const char *load_id);

/* Drops a table's rows, which must not arrive after its publication and so become its latest
 * status. */
void audits_withdraw(State *state, int64_t run_id, const char *table);

/* The first run after `after` that has rows waiting, and its DAG's name; 0 if there is none. */
int64_t audits_next_run(State *state, Arena *arena, int64_t after, const char **dag);

/* A new array of a run's rows, oldest first: {id, table, status, note, load_id}. */
json_t *audits_of_run(State *state, int64_t run_id);

void audits_delivered(State *state, int64_t run_id, int64_t last_id);
