/* Makes a Dag from checked settings, one record at a time, and writes each record into its frozen
 * text. Loading, thawing and expanding all end here, so they cannot disagree. */
#pragma once

#include "engine/dag/graph/storage.h"

enum { FROZEN_FORMAT = 1 };

typedef enum {
    RECORD_DAG,      /* First and once: the file's absolute path, and the top-level settings. */
    RECORD_CALENDAR, /* The name that tables give it, and its holidays. */
    RECORD_TABLE,    /* Before any task. */
    RECORD_TASK,
} RecordKind;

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

/* Keeps and may rearrange `settings`, which may lack whatever the checker refused. Fails only past
 * a limit, or for a name that is taken. */
bool builder_add(Builder *builder, RecordKind kind, const char *name, json_t *settings, Error *err);

/* Joins the tasks up. NULL after any complaint. */
Dag *builder_finish(Builder *builder);

void builder_release(Builder *builder);

/* For the other files of this folder. */

void builder_complain(Builder *builder, Complaint complaint, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Reads the time zone, schedule, deadline, pools and links from dag->settings. */
void build_top_level(Dag *dag);

/* Lays the running keys of a table, a step or a task over those that it inherits, of which `after`
 * is not one. `block` may be NULL. */
RunningSettings running_within(RunningSettings outer, const json_t *block, Arena *arena);

/* Each fills all of a task but its id, its table and its edges; a step's also leaves out its
 * fingerprint. */
void build_step(Dag *dag, const TableSettings *table, Step step, const RunningSettings *running,
                DagTask *task);
void build_free_task(Dag *dag, const json_t *settings, const RunningSettings *running,
                     DagTask *task);

/* Targets are distinct, and groups and snapshots each keep to one connection. */
void check_tables_agree(Builder *builder);

/* Fills `after` and `followers`. */
void build_edges(Builder *builder);

/* Fills dag->order, or complains of each cycle. */
void build_order(Builder *builder);

/* NULL if there is none of that name. */
const json_t *connection_named(const Dag *dag, const char *name);
