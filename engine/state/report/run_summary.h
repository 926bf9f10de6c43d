/* A run in brief: its times, its verdict, and how many of its tasks and tables are in each state.
 */
#pragma once

#include "engine/state/report/reader.h"

/* NULL if there is no such run. */
json_t *run_summary(ReportReader *reader, int64_t run_id);

/* RUN_IS_TO_COME, of a summary. */
bool run_summary_is_to_come(const json_t *run);

/* "alive", "dead", or null if the run has ended and so needs none. */
json_t *run_summary_engine(ReportReader *reader, int64_t run_id);

/* "alive", "dead", or null if no service has scheduled this home's DAGs. */
json_t *run_summary_service(ReportReader *reader);

/* A column of dag, given whether the service is alive as ?1. Only a start that will be kept. */
#define NEXT_START_MS "iif(?1 AND NOT dag.paused, dag.next_start_ms, NULL) AS next_start_ms"

/* A column of dag: the errors of the service's file for it. */
#define FILE_ERROR                                                                                 \
    "(SELECT group_concat(error, char(10)) FROM broken_file WHERE broken_file.dag = dag.name)"     \
    " AS file_error"
