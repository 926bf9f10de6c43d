/* How much of a link an attempt could use, judged from its reports. What it is granted and does not
 * use is lost to the others, so its demand grows gently at first, and faster while it keeps up. */
#pragma once

#include "nightjar/attempt.h"

typedef struct {
    int64_t bytes_per_second; /* Or UNLIMITED_DEMAND. */
    int saturated_reports;    /* In a row, in which it used all that it had. */
    int64_t grant;            /* At the last report. */
    int64_t reported_ms;
    AttemptProgress report;
} LinkDemand;

/* Takes in a report made at `reported_ms`, under a lease that is now `grant`. */
void link_demand_update(LinkDemand *demand, const AttemptProgress *report, int64_t reported_ms,
                        int64_t grant);
