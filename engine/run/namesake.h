/* A home knows a DAG by its name, so two files of one name would share their runs: a night that
 * dev/night.yaml has finished would count for prod/night.yaml. */
#pragma once

#include "engine/run/core/shared_dag.h"
#include "engine/state/state.h"

/* Fails, naming both files, if the home's runs of this name came from another file that still
 * exists and has other targets. A new night may add or remove tables, as a new version of a file
 * does. `night` is a run's id, or NULL for the nights to come. */
bool namesake_check(State *state, SharedDag *dag, const char *night, Error *err);
