/* Gives a run its graph: the records of its tasks and tables, and its night in the scheduler. */
#pragma once

#include "engine/run/core/run.h"

/* For a run that has no graph yet. The run becomes one of its users. */
void run_load_graph(Run *run, SharedDag *graph);
void run_unload_graph(Run *run);

/* Goes on with another graph, which must have every task that is running. */
void run_change_graph(Run *run, SharedDag *graph);

/* Skips the tables that are not due that night, except those in `before`, which may be NULL. */
void run_skip_tables_not_due(Run *run, const Dag *before);
