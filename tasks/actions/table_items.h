/* The lists of tables in the arguments of actions. */
#pragma once

#include "tasks/job.h"

/* {table: TABLE, load_id, ...}. */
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
