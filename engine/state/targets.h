/* What each table's target holds, as the warehouse said at the last publish or rollback. */
#pragma once

#include "engine/state/state.h"

/* `reports` is an array of {name, head, newest, rows, keeps_other_nights}, and may be NULL. */
void targets_record_publish(State *state, const char *dag, int64_t run_id, const json_t *reports);

/* The same for the rollback that is recorded as the request `request_id`. */
void targets_record_rollback(State *state, const char *dag, int64_t request_id,
                             const json_t *reports);

/* A new object: {run, rows, rollback}, each null if it is unknown or there is none. */
json_t *targets_read(State *state, const char *dag, const char *table);

/* Whether a load in the mode of that name leaves the other nights' rows in its target. */
bool targets_hold_slices(const char *mode_name);
