/* The tasks and the tables of the run that a Reading has open, in the DAG file's order. */
#pragma once

#include "engine/state/report/reader.h"

json_t *list_tasks(Reading *reading);
json_t *list_tables(Reading *reading);
