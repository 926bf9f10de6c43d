/* The earlier nights that a run's tables wait for, as those nights stand now. */
#pragma once

#include "engine/state/report/reader.h"

/* A new object with a member for each table that waits: {run, run_id, state}. The state is null
 * while an engine works on that night. Otherwise it says why the night needs a person, and of
 * several such nights this is the earliest. */
json_t *waits_of_tables(ReportReader *reader, int64_t run_id);

bool wait_needs_person(const json_t *wait);
bool waits_need_person(const json_t *waits); /* Any of them. */

/* Gives a run's tasks and tables their `waits_for_run`, and takes the forecast from the tasks that
 * cannot start until a person acts. */
void waits_mark(const json_t *tasks, const json_t *tables, const json_t *waits);

/* The same for one task or table of the reader's run. */
void waits_mark_task(ReportReader *reader, json_t *task);
void waits_mark_table(ReportReader *reader, json_t *table);
