/* A run in brief: its times, its verdict, and how many of its tasks and tables are in each state.
 */
#pragma once

#include "engine/state/report/reader.h"

/* NULL if there is no such run. */
json_t *brief_of_run(Reading *reading, int64_t run_id);

/* "alive", "dead", or null if the run has ended and so needs none. */
json_t *brief_of_engine(Reading *reading, int64_t run_id);

/* "alive", "dead", or null if no service has scheduled this home's DAGs. */
json_t *brief_of_service(Reading *reading);
