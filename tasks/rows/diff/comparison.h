/* Compares tonight's row hashes with last night's, as multisets, in one pass over both. */
#pragma once

#include "tasks/rows/diff/baseline.h"
#include "tasks/rows/diff/sorter.h"
#include "tasks/rows/manifest.h"

/* 16 MiB of records. A diff has three sorters, each with room for two runs. */
enum { DIFF_RUN_RECORDS = 512 * 1024 };

/* The words of a record for one of tonight's rows, and of one for a row to be emitted. */
enum { SEEN_HIGH, SEEN_LOW, SEEN_KEY, SEEN_ROW };
enum { EMIT_ROW, EMIT_COPIES, EMIT_HIGH, EMIT_LOW };

typedef struct Comparison Comparison;
struct Comparison {
    const char *scratch_folder;
    bool has_key;
    Sorter *seen;   /* Sorted. */
    Baseline *base; /* NULL for a full load, which only writes `next`. */
    BaselineWriter *next;

    /* The outcome. The target can only delete every row with a hash, so when fewer copies of a row
     * remain, its hash is deleted and those copies are emitted again. */
    Sorter *to_emit;
    bool (*delete_hash)(void *context, uint64_t high, uint64_t low, Error *err);
    void *context;
    Delta delta;
};

bool comparison_run(Comparison *comparison, Error *err);
