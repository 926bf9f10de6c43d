/* How a load's columns map to its target's: schema drift, and values that would not arrive exactly.
 */
#pragma once

#include "tasks/warehouses/protocol/load.h"

/* Applies `new_columns`, and refuses a missing or retyped column, a value that the target would
 * alter, and a target whose deletions cascade. Fills in `load->fit`, and changes nothing. */
bool column_mapping_check(Load *load, Error *err);

/* Adds the new columns, or the target itself: to the plan if the driver can, otherwise at once. */
bool column_mapping_prepare_target(Load *load, Plan *plan, Error *err);

/* Whatever the letter case; NULL if the column does not reach the target. */
const MappedColumn *column_mapping_find(const ColumnMapping *mapping, const char *name);
