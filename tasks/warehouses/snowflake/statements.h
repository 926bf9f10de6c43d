/* The SQL API. Each request is a session of its own. It is submitted under a request id, so that a
 * lost reply costs nothing, and then polled. Stopping the task cancels it. */
#pragma once

#include "tasks/warehouses/snowflake/replies.h"

typedef struct {
    const char *sql;
    bool is_script; /* It may hold several statements, or be unsafe to run twice. */

    Rows *rows;                 /* Where the answer goes, if it is wanted. */
    const char *const *columns; /* If set, only these columns of the answer, and then NULL. */
    RowSink *sink;              /* Or else where its first column goes, a partition at a time. */

    Failure failure; /* Set by a run that fails. */
} Statement;

bool snowflake_run(Snowflake *snowflake, Statement *statement, Error *err);
