/* For actions about many tables: opens each of their warehouses once, and goes on past failures. */
#pragma once

#include "tasks/warehouses/warehouse.h"

/* `items` are those that share the warehouse. */
typedef bool WarehouseWork(Warehouse *warehouse, const json_t *items, Error *err);

/* Each item is {table: SETTINGS, ...}. The error is the last one met. */
bool for_each_warehouse(Job *job, const json_t *items, WarehouseWork *work, Error *err);
