/* Matches the rows of the buckets that differ, by sorting both sides on their keys. */
#pragma once

#include <jansson.h>

#include "tasks/rows/diff/sorter.h"
#include "tasks/verify/layout.h"
#include "tasks/verify/row_file.h"

typedef struct {
    int64_t source_rows;
    int64_t target_rows;
    int64_t missing;    /* Only the source has them. */
    int64_t extra;      /* Only the target has them. */
    int64_t changed;    /* Both have the key, with other values. */
    int64_t duplicates; /* Those of `extra` whose key the source has too. */
    int64_t unjudged;   /* The target's, of which a partial source says nothing. */

    /* If the caller gives an array, a few of each kind are added to it: {kind, key: {NAME: text},
     * source_rows, target_rows, columns: [{name, source, target}]}. */
    json_t *examples;
} Differences;

static inline bool differences_exist(const Differences *found)
{
    return found->missing + found->extra + found->changed > 0;
}

typedef struct Matcher Matcher;

/* A partial source leaves out keys that the target rightly has. */
Matcher *matcher_new(const Layout *layout, bool source_is_partial, const char *scratch_folder);

/* Takes the rows that a RowSet fetches. */
RowSink *matcher_sink(Matcher *matcher, Side side);

/* Adds to the counts and the examples. */
bool matcher_run(Matcher *matcher, Differences *found, Error *err);

void matcher_release(Matcher **matcher);
