/* Reports each failure once, and many together. */
#pragma once

#include "engine/run/core/run.h"

/* Raises one alert for all the run's failures that have not been reported. If they only add to an
 * outage that was just reported, and the run goes on, it returns when to ask again; else
 * NEVER_MS. */
int64_t failures_report(Run *run, int64_t now_ms);

/* The task has passed or starts afresh, so its next failure is reported again. */
void failures_forget(Run *run, size_t task);
