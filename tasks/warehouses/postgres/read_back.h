/* Whether text arrives unchanged in a column of any PostgreSQL type. */
#pragma once

#include "tasks/warehouses/warehouse.h"

/* A condition that is never NULL. `given` is the staged text, which must not be NULL, and `value`
 * is that text cast to the column's type. */
const char *read_back_is_same(Arena *arena, const char *given, const char *value,
                              const TableColumn *column);
