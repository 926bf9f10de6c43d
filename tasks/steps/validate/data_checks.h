/* Data quality checks of a load's rows: a unique key, and those under validate-counts. */
#pragma once

#include "tasks/warehouses/protocol/load.h"

/* Refuses a key, a check or an order that names a column which the load lacks. */
bool data_checks_require_columns(const Load *load, Error *err);

/* A failed check is an ERROR_DATA, or only a warning if it was waived for this night. Comes after
 * mode_check_target. */
bool data_checks_run(Load *load, Error *err);
