/* A run in brief: its times, its verdict, and how many of its tasks and tables are in each state.
 */
#pragma once

#include "engine/state/report/reader.h"

/* NULL if there is no such run. */
json_t *run_summary(ReportReader *reader, int64_t run_id);

/* "alive", "dead", or null if the run has ended and so needs none. */
json_t *run_summary_engine(ReportReader *reader, int64_t run_id);

/* "alive", "dead", or null if no service has scheduled this home's DAGs. */
json_t *run_summary_service(ReportReader *reader);
