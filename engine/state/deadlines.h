/* How a stored run stands against its deadlines, whichever engine has it, or none. */
#pragma once

#include "engine/state/state.h"

/* The first of the run's and its tables' deadlines that is later than `after_ms`, or NEVER_MS. */
int64_t deadlines_next_ms(State *state, int64_t run_id, int64_t after_ms);

/* The free tasks and tables with that deadline that have yet to pass, each table by its first such
 * step, in a new array: {id, table, state, cause, owner, runbook, forecast_ms}. */
json_t *deadlines_unfinished(State *state, int64_t run_id, int64_t deadline_ms);

/* Records that a service has checked the DAG's deadlines up to `now_ms`, and returns how far one
 * had before. The first check has missed nothing. */
int64_t deadlines_advance(State *state, const char *dag, int64_t now_ms);
