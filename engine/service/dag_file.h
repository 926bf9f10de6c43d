/* One file in a service's folder, and the result of loading it last. */
#pragma once

#include "engine/run/core/shared_dag.h"

typedef struct {
    char *path;
    SharedDag *loaded; /* NULL while it is broken. */
    char *problems;    /* NULL unless it is. */

    /* Absolute: the file itself, then all else that the load depended on. */
    const char **sources;
    size_t source_count;
    uint64_t signature; /* Of their sizes, times and inodes, just before they were read. */
    Arena arena;        /* Of the sources. */
} DagFile;

/* Reads it if it is new, or one of its sources has changed. Only `path` need be set at first. */
void dag_file_refresh(DagFile *file);

/* Whether `file` includes `other`, which is then no DAG of its own. */
bool dag_file_includes(const DagFile *file, const DagFile *other);

void dag_file_release(DagFile *file);
