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
} Complaint;

typedef void ComplaintListener(void *context, const Complaint *complaint);

/* That a task is to come after something that may not have been added yet. */
typedef struct {
    uint32_t task;
    const char *name;
} Wish;

typedef struct {
    ComplaintListener *listener;
    void *context;

    Dag *dag;
    size_t table_capacity;
    size_t task_capacity;
    Wish *wishes; /* In the order of their tasks. */
    size_t wish_count;
    size_t wish_capacity;
    Arena scratch;
    size_t complaints;
} Builder;

void builder_complain(Builder *builder, Complaint complaint, const char *format, ...)
    PRINTF_LIKE(3, 4);
