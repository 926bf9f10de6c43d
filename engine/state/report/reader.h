/* One snapshot of state.db, read as JSON. */
#pragma once

#include "engine/state/state.h"
#include "nightjar/status_view.h"

/* Declare it zeroed and SCOPED(reading_release). */
typedef struct {
    const StatusQuery *query;
    State *state;
    int64_t run_id;       /* Set by reading_open_run, like the next. */
    const char *run_name; /* Never LATEST_RUN. */
    Arena arena;
} Reading;

bool reading_open(Reading *reading, const StatusQuery *query, Error *err);

/* Also finds the query's run; ERROR_MISSING says what there is instead. */
bool reading_open_run(Reading *reading, const StatusQuery *query, Error *err);

/* An array with an object for each row, whose members are named after the columns. A column named
 * "x:flag" gives the boolean x, and "x:json" the document that its text holds. */
json_t *reading_list(Reading *reading, const char *sql, const SqlValue *values, size_t count);

/* The first row alone, or NULL. */
json_t *reading_object(Reading *reading, const char *sql, const SqlValue *values, size_t count);

/* The folder of the run's logs and attempts. */
const char *reading_run_folder(Reading *reading);

/* Hands `document` over as `*out`, or frees it if any read failed. */
bool reading_finish(Reading *reading, json_t *document, json_t **out, Error *err);

void reading_release(Reading *reading);
