/* One side of a comparison. A row's bucket is the first digits of its key's digest. A bucket's
 * total is a count and a sum of its rows' digests, so neither their order nor a pair of duplicates
 * can hide a difference. */
#pragma once

#include "tasks/verify/layout.h"

enum { MAX_BUCKET_DIGITS = 3, MAX_BUCKETS = 1 << (4 * MAX_BUCKET_DIGITS), KEY_DIGITS = 12 };

typedef struct {
    int64_t rows;
    uint64_t sum;
} BucketTotal;

typedef struct {
    int digits;
    BucketTotal totals[MAX_BUCKETS];
    int64_t rows; /* Of the whole set, in a bucket or not. */
} Summary;

typedef struct {
    int digits;
    bool differs[MAX_BUCKETS];
} BucketChoice;

static inline size_t bucket_count(int digits)
{
    return (size_t)1 << (4 * digits);
}

typedef struct RowSet RowSet;
struct RowSet {
    /* `out` arrives zeroed, but for its digits. */
    bool (*summarise)(RowSet *set, Summary *out, Error *err);

    /* Puts the rows of the buckets that differ. Each has a value for each of the layout's columns,
     * and then one more, which is NULL unless the row is a deletion: a key that must be absent. */
    bool (*fetch)(RowSet *set, const BucketChoice *choice, RowSink *into, Error *err);
};
