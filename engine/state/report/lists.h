/* The tasks and the tables of the run that a reader has open, in the DAG file's order. */
#pragma once

#include "engine/state/report/reader.h"

json_t *list_tasks(ReportReader *reader);
json_t *list_tables(ReportReader *reader);
