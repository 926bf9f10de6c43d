/* Staging: COPY INTO a fresh table, from exactly the manifest's parts. */
#pragma once

#include "tasks/warehouses/warehouse.h"

/* As WarehouseDriver's. */
bool snowflake_load(Warehouse *warehouse, const StageRequest *request, Error *err);
