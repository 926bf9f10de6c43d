/* One snapshot of state.db, read as JSON. */
#pragma once

#include "engine/state/coming_runs.h"
#include "engine/state/state.h"
#include "nightjar/status_view.h"

/* Declare it zeroed and SCOPED(reader_release). */
typedef struct {
    const StatusQuery *query;
    State *state;
    int64_t run_id;       /* Set by reader_open_run, like the next. */
    const char *run_name; /* Never LATEST_RUN. */
    Arena arena;
} ReportReader;

bool reader_open(ReportReader *reader, const StatusQuery *query, Error *err);

/* ERROR_MISSING, with the nearest name, if the home has never run or served the query's DAG. */
bool reader_check_dag(ReportReader *reader, Error *err);

/* Also finds the query's run; ERROR_MISSING says what there is instead. */
bool reader_open_run(ReportReader *reader, const StatusQuery *query, Error *err);

/* An array with an object for each row, whose members are named after the columns. A column named
 * "x:flag" gives the boolean x, and "x:json" the document that its text holds. */
json_t *reader_list(ReportReader *reader, const char *sql, const SqlValue *values, size_t count);

/* The first row alone, or NULL. */
json_t *reader_object(ReportReader *reader, const char *sql, const SqlValue *values, size_t count);

/* The folder of the run's logs and attempts. */
const char *reader_run_folder(ReportReader *reader);

/* Hands `document` over as `*out`, or frees it if any read failed. */
bool reader_finish(ReportReader *reader, json_t *document, json_t **out, Error *err);

void reader_release(ReportReader *reader);
