#pragma once

#include <sqlite3.h>

#include "tasks/warehouses/comparison.h"

extern const ComparisonDialect sqlite_comparison;

/* Registers the functions that its SQL uses. */
bool sqlite_comparison_install(sqlite3 *db, Error *err);
