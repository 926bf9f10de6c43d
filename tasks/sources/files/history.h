/* Files compared with those of earlier loads, by their fingerprints. */
#pragma once

#include "tasks/sources/files/file_set.h"
#include "tasks/sources/source.h"

/* A file's entry in the manifest. */
json_t *file_record_new(const StoreObject *file, const char *fingerprint);

/* The one of that name in a list of them, or NULL. */
const json_t *file_record_named(const json_t *records, const char *name);

/* A new list of the records of the files whose very bytes the job's table merged
 * on an earlier `night`. Always empty in the modes where loading a file again does no harm. */
bool files_merged_before(Job *job, const SourceContext *context, Store *store, const FileSet *set,
                         json_t **out, Error *err);

/* The first of the table's files that differs from what `manifest` was made of, or NULL. A set of
 * files that is incomplete, as when the sender has cleared it away, has none. */
bool files_find_resent(Job *job, const Connection *connection, const TableSettings *table,
                       const Manifest *manifest, const char **name, Error *err);
