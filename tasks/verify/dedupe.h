/* Keeps the row of each key that `validate-counts.dedupe` has a warehouse keep, except that text is
 * always ordered by its bytes. */
#pragma once

#include "tasks/job.h"
#include "tasks/rows/diff/sorter.h"
#include "tasks/verify/row_file.h"

typedef struct {
    RowSink sink; /* Takes canonical rows, from one thread at a time. */
    const DedupeSettings *settings;
    Schema schema;
    size_t *key;
    size_t key_count;
    size_t *order; /* The columns of `order_by`. */
    size_t *all;
    RowFile file;
    Sorter *by_key;
    Buffer packed[2];
    Value *rows[2];
    int64_t dropped;
} Dedupe;

/* For the job's table. `dedupe` must be zeroed; release it either way. */
bool dedupe_open(Dedupe *dedupe, Job *job, Schema schema, const char *scratch_folder, Error *err);

/* Puts the rows that are kept. */
bool dedupe_finish(Dedupe *dedupe, RowSink *into, Error *err);

void dedupe_release(Dedupe *dedupe);
