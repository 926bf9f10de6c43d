/* The totals of a table. SQL cannot give them: SQLite's sum() overflows at 64 bits, and its
 * length() counts characters and stops at a NUL. */
#pragma once

#include "tasks/warehouses/warehouse.h"

/* Reads the table back from the database at `path`, on several threads. */
bool sqlite_measure(Warehouse *warehouse, const char *path, const TableName *table, Schema schema,
                    TableTotals *out, Error *err);
