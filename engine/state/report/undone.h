/* The tables of a run whose loads have been rolled back. */
#pragma once

#include "engine/state/report/reader.h"

/* {who, reason, asked_ms} of the last rollback of the table in that run, or NULL. */
json_t *undone_by(ReportReader *reader, int64_t run_id, const char *table);

/* A new array with the publish of each that should be loaded again, as a task in the state
 * rolled_back. A night that is yet to come should not, nor one that a later night has replaced. */
json_t *undone_publishes(ReportReader *reader, int64_t run_id);
