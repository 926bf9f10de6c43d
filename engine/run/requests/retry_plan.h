/* Which tasks a `retry` repeats. It is pure, so that --dry-run shows what the engine would do. */
#pragma once

#include "engine/state/requests.h"
#include "engine/state/tasks.h"

/* For each of the DAG's tasks, why it runs again, as a static string; or NULL. */
typedef const char **RetryPlan;

/* `tasks` are the run's records, in the order of `dag`, which is the file as it reads now, and
 * `rolled_back` is as rollbacks_list gives it. The caller frees `*out`. */
bool retry_plan(const Dag *dag, const TaskRecord *tasks, const json_t *rolled_back,
                const Request *request, RetryPlan *out, Error *err);

/* Whether the table is one that the request is about, and not one that merely follows. */
bool retry_plan_chose(RetryPlan plan, const DagTable *table);

/* Appends a line for each table and free task in the plan, and returns their number. */
size_t retry_plan_describe(const Dag *dag, RetryPlan plan, Buffer *into);
