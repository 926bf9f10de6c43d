/* The order in which one transaction changes targets that are joined by foreign keys. */
#pragma once

#include "tasks/warehouses/warehouse.h"

typedef struct {
    const TableName *target;
    Plan plan;
} TargetPlan;

/* Appends all their steps. A table that refers to another loses its old rows before that one is
 * touched, and gets its new rows after it. No order suits a circle of foreign keys, which is left
 * to the warehouse to defer or refuse. */
bool group_order_append(Warehouse *warehouse, Plan *into, const TargetPlan *plans, size_t count,
                        Error *err);
