/* For actions about many tables: opens each of their warehouses once, and goes on past failures. */
#pragma once

#include "tasks/actions/table_items.h"
#include "tasks/warehouses/warehouse.h"

/* `tables` are those that share the warehouse. */
typedef bool WarehouseWork(Warehouse *warehouse, TableItems tables, Error *err);

/* The error is the last one met. */
bool for_each_warehouse(Job *job, TableItems tables, WarehouseWork *work, Error *err);
