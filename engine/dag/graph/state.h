/* A Dag while it is being built. */
#pragma once

#include "engine/dag/dag.h"
#include "engine/dag/storage.h"

/* Something wrong between one task and others. */
typedef struct {
    const DagTask *task;
    const char *key;  /* Within its table or itself: "after", "publish.group". */
    const char *item; /* The entry of `after` that is at fault, or NULL. */
    const char *message;
} GraphError;

typedef void GraphErrorListener(void *context, const GraphError *error);

/* That a task is to come after something that may not have been added yet. */
typedef struct {
    uint32_t task;
    const char *name;
} Dependency;

typedef struct {
    GraphErrorListener *listener;
    void *context;

    Dag *dag;
    size_t table_capacity;
    size_t task_capacity;
    Dependency *dependencies; /* In the order of their tasks. */
    size_t dependency_count;
    size_t dependency_capacity;
    Arena scratch;
    size_t error_count;
} Builder;

void builder_report(Builder *builder, GraphError error, const char *format, ...) PRINTF_LIKE(3, 4);
