/* Which of a source's columns are loaded, in which order, under which names and as which types. */
#pragma once

#include "tasks/sources/source.h"

typedef struct {
    size_t from; /* Its place among the source's columns. */
    const char *format;
    size_t max_bytes; /* 0 for no limit. */
    bool truncates;
} ColumnRule;

typedef struct {
    Schema schema;
    ColumnRule *rules; /* One per column. */
    bool limits_sizes; /* Some rule has max_bytes. */
} ColumnPlan;

/* The table's `columns`. */
Schema columns_listed(const TableSettings *table, Arena *arena);

/* Also writes the chosen types into the source's schema. */
bool columns_plan(Job *job, const SourceContext *context, Source *source, ColumnPlan *out,
                  Error *err);
