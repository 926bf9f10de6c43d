/* Each staging table is a database of its own, in a private folder beside the warehouse's file. So
 * tables load side by side, and the warehouse's readers never see them. */
#pragma once

#include "tasks/warehouses/warehouse.h"

/* Writes the request's table into a new database, which appears as `path` only when it is whole. */
bool sqlite_staging_write(Warehouse *warehouse, const StageRequest *request, const char *path,
                          Error *err);
