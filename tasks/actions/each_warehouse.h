/* For actions about many tables: opens each of their warehouses once, and goes on past failures. */
#pragma once

#include "tasks/warehouses/warehouse.h"

/* An item of a list in an action's arguments: {table: TABLE, load_id, ...}. */
typedef struct {
    const TableSettings *table;
    const char *load_id; /* May be NULL. */
    const json_t *json;  /* For its other members. */
} TableItem;

typedef struct {
    TableItem *items;
    size_t count;
} TableItems;

/* `list` must outlive `*out`, which is in the job's arena. */
bool table_items_read(Job *job, const json_t *list, TableItems *out, Error *err);

/* `tables` are those that share the warehouse. */
typedef bool WarehouseWork(Warehouse *warehouse, TableItems tables, Error *err);

/* The error is the last one met. */
bool for_each_warehouse(Job *job, TableItems tables, WarehouseWork *work, Error *err);
