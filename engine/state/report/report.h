/* What people are told about a home folder. Each answer opens the state database read-only, reads
 * one snapshot of it and closes it again, so it never holds the engine up. */
#pragma once

#include "nightjar/status_view.h"

/* See StatusView for what each one answers, and docs/api.md for the documents. */
StatusAnswer report_overview;
StatusAnswer report_history;
StatusAnswer report_trends;
StatusAnswer report_run;
StatusAnswer report_timeline;
StatusAnswer report_table;
StatusAnswer report_task;
bool report_log_path(const StatusQuery *query, Arena *arena, const char **out, Error *err);
