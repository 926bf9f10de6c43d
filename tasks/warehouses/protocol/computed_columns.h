/* A load's columns that the target computes for itself. They are not stored, so what the target
 * will compute must be what the load has. */
#pragma once

#include "tasks/warehouses/protocol/load.h"

/* A query for one staged value of `mapped` that would not arrive. */
const char *computed_column_mismatch(const Load *load, const MappedColumn *mapped);
