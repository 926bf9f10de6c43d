/* Makes a Dag from checked settings, one record at a time, and writes each record into its frozen
 * text. Loading, thawing and expanding all end here, so they cannot disagree. */
#pragma once

#include "engine/dag/graph/state.h"

enum { FROZEN_FORMAT = 1 };

typedef enum {
    RECORD_DAG,      /* First and once: the file's absolute path, and the top-level settings. */
    RECORD_CALENDAR, /* The name that tables give it, and its holidays. */
    RECORD_TABLE,    /* Before any task. */
    RECORD_TASK,
} RecordKind;

/* Keeps and may rearrange `settings`, which may lack whatever the checker refused. Fails only past
 * a limit, or for a name that is taken. */
bool builder_add(Builder *builder, RecordKind kind, const char *name, json_t *settings, Error *err);

/* Joins the tasks up. NULL after any error. */
Dag *builder_finish(Builder *builder);

void builder_release(Builder *builder);
