/* The reports of engine/state/report, worded for a terminal. */
#pragma once

#include <jansson.h>

#include "engine/cli/command.h"

/* A line for each table, the verdict, and last, where the eye is, what needs a person. */
void summary_print_run(const Invocation *call, const json_t *run);

/* A line for each DAG, and the errors in the service's files. */
void summary_print_overview(const json_t *overview);
