/* Steps of a publish plan that match staged rows with the target's by the table's key. */
#pragma once

#include "tasks/warehouses/protocol/publish_plan.h"

typedef struct {
    PublishPlan *publish;
    const MappedColumn **key;
    size_t key_count;
    int64_t new_rows;      /* Of the rows to store: those whose key the target lacks, */
    int64_t existing_rows; /* and those whose key it has. */

    /* What is stored: the staged values, unless the mode sets these two. */
    const char *joins; /* The tables that `value` reads beside `s`. */
    ColumnValue *value;
} Upsert;

/* Finds the key's columns, and reads nothing. */
Upsert upsert_new(PublishPlan *publish);

/* Counts the new and the existing rows, and reports the latter as updated. */
bool upsert_count(Upsert *upsert, Error *err);

/* `rows` is how many rows to store have their key in the target at that point of the plan. */
void upsert_plan_update(const Upsert *upsert, int64_t rows);

/* Inserts the new rows. */
void upsert_plan_insert(const Upsert *upsert);
