/* Finds a connection's warehouse driver, and opens it. */
#pragma once

#include "tasks/warehouses/warehouse.h"

/* Opens the DAG's connection of that name. Set `*out` to NULL first, and release it either way. */
bool warehouse_open(Job *job, const char *connection, Warehouse **out, Error *err);

/* For SCOPED(warehouse_release). */
void warehouse_release(Warehouse **warehouse);
