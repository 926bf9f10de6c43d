/* The keys that a load of a feed writes or deletes. A night's corrected files can be applied over
 * its first ones only if they write all of that again, and these show whether they do.
 *
 * They are kept as a baseline, whose entries are a key's hash and, for a row that leaves some
 * columns as they were, a hash of which. */
#pragma once

#include "tasks/warehouses/protocol/basis.h"

/* Reads the parts of the job's own load, and writes its index. `*out` lives as long as the job. */
bool changed_keys_record(Job *job, const Manifest *manifest, ChangedKeys *out, Error *err);

/* Removes the indexes of the nights before this one. */
bool changed_keys_prune(Job *job, int64_t scheduled_ms, Error *err);

/* Counts the keys that `first` has written and `second` does not write over. An ERROR_MISSING if
 * that needs an index which is lost. */
bool changed_keys_count_left(Job *job, const char *table, ChangedKeys first, ChangedKeys second,
                             int64_t *out, Error *err);
