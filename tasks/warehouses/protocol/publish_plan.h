/* What each mode does to its target. */
#pragma once

#include "tasks/warehouses/protocol/audit.h"
#include "tasks/warehouses/protocol/column_mapping.h"

/* Measures the target and the staged rows, then adds the statements that apply the load, each held
 * to what was measured. `*out` is what they will have done if the plan commits. */
bool change_plan(Load *load, Plan *plan, Effect *out, Error *err);

/* Refuses a diff whose rows to delete are not all in the target. Its plan fails then too, but
 * cannot say why. */
bool change_check_deletions(Load *load, Error *err);

/* How many staged rows `dedupe` drops. */
bool change_count_duplicates(const Load *load, int64_t *out, Error *err);
