/* The order in which one transaction changes targets that are joined by foreign keys. */
#pragma once

#include "tasks/warehouses/warehouse.h"

typedef struct {
    const TableName *target;
    Plan plan;
} TargetPlan;

/* Appends all their steps. */
typedef bool GroupOrder(Warehouse *warehouse, Plan *into, const TargetPlan *plans, size_t count,
                        Error *err);

/* A table that refers to another loses its old rows before that one is touched, and gets its new
 * rows after it. No order suits a circle of foreign keys, which is left to the warehouse to defer
 * or refuse. */
GroupOrder group_order_by_foreign_keys;

/* One table after another. */
GroupOrder group_order_as_listed;
