/* The files that make up one table's load, as a store holds them now. */
#pragma once

#include "tasks/stores/store.h"

typedef struct {
    StoreObject *files; /* Sorted by name. */
    size_t count;
    bool is_arriving; /* A file has a name that says it is still being sent. */
    const char *lack; /* NULL if the drop is complete; otherwise what it lacks, for people. */
} Drop;

/* By `file`, `match`, `min_files`, `ready.marker` and `control.file`. */
bool drop_find(Store *store, const ExtractSettings *extract, Arena *arena, Drop *out, Error *err);

/* The name of the control file that speaks for `file`, or NULL if the table has none. */
const char *drop_control_name(const ExtractSettings *extract, Arena *arena, const char *file);

/* Whether each file has a control file of its own, rather than one for them all. */
bool drop_has_control_per_file(const ExtractSettings *extract);

/* Differs once any of its files does, or once there are others. */
Label drop_signature(const Drop *drop);

/* As drop_find, but succeeds only once the table's `ready` rule holds. Until then it ends with
 * job_wait, job_skip or a failure, as that rule says. */
bool drop_await(Job *job, Store *store, Drop *out, Error *err);
