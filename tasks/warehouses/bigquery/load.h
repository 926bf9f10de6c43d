/* Staging: one load job, from exactly the manifest's parts in Cloud Storage. */
#pragma once

#include "tasks/warehouses/warehouse.h"

/* As WarehouseDriver's. */
bool bigquery_load(Warehouse *warehouse, const StageRequest *request, Error *err);
