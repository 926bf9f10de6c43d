/* A source's rows, which are hashed as they are read and wait compressed in a scratch file. */
#pragma once

#include "tasks/rows/diff/row_log.h"
#include "tasks/verify/row_set.h"

typedef struct {
    RowSet set;
    RowSink sink; /* Takes canonical rows of the source's schema, from one thread at a time. */

    const Layout *layout;
    const ComparisonDialect *dialect;
    int op; /* The places of OP_COLUMN and ABSENT_COLUMN in the schema, or -1. */
    int absent;
    BucketTotal *totals;
    int64_t rows;         /* Without the deletions. */
    int64_t partial_rows; /* Of those, the changes that leave some values as they were. */
    uint64_t logged;
    Buffer keys;
    RowLog log;
    Value *row;
    size_t *positions;
    RowText text;
    Buffer packed;
    Arena arena;
} LocalRows;

/* `dialect` is that of the target's warehouse. */
void local_rows_open(LocalRows *rows, const Layout *layout, Schema schema,
                     const ComparisonDialect *dialect, const char *scratch_folder);

/* The first KEY_DIGITS of each key's digest, as a list for SQL's IN. NULL if there are too many, or
 * if the warehouse may spell a key in another way. */
const char *local_rows_keys(LocalRows *rows);

void local_rows_release(LocalRows *rows);
