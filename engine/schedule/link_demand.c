#include "engine/schedule/link_demand.h"

#include "engine/schedule/link_budget.h"

/* It is saturated if it waited for this much of the time, and used this much of its grant. */
enum { WAITED_PERCENT = 10, USED_PERCENT = 80 };

/* Growth doubles with each saturated report, until there is no telling how much it could use. */
enum { FIRST_GROWTH_PERCENT = 2, MOST_GROWTH_STEPS = 6 };

enum { HEADROOM_PERCENT = 1 };

static int64_t percent_of(int64_t amount, int64_t percent)
{
    return amount * percent / 100;
}

static void grow(LinkDemand *demand, int64_t grant)
{
    bool was_silent = demand->bytes_per_second == 0;

    if (was_silent || demand->saturated_reports >= MOST_GROWTH_STEPS)
        demand->bytes_per_second = UNLIMITED_DEMAND;
    if (demand->bytes_per_second == UNLIMITED_DEMAND)
        return;
    demand->bytes_per_second = MAX(demand->bytes_per_second, grant);
    demand->bytes_per_second +=
        percent_of(demand->bytes_per_second, FIRST_GROWTH_PERCENT << demand->saturated_reports++);
}

/* Only half way at a time, since traffic comes in bursts. */
static void shrink(LinkDemand *demand, int64_t used)
{
    int64_t enough = percent_of(used, 100 + HEADROOM_PERCENT);

    demand->saturated_reports = 0;
    if (used == 0 || demand->bytes_per_second == UNLIMITED_DEMAND)
        demand->bytes_per_second = enough;
    else
        demand->bytes_per_second = (demand->bytes_per_second + enough) / 2;
}

void link_demand_update(LinkDemand *demand, const AttemptProgress *report, int64_t reported_ms,
                        int64_t grant)
{
    int64_t elapsed_ms = MAX(reported_ms - demand->reported_ms, 1);
    int64_t waited_ms = report->throttled_ms - demand->report.throttled_ms;
    int64_t used = (report->link_bytes - demand->report.link_bytes) * SECOND_MS / elapsed_ms;
    bool has_waited = waited_ms >= percent_of(elapsed_ms, WAITED_PERCENT);

    /* Bytes are counted before they are paid for, so one that only waited shows none. */
    bool is_in_debt = waited_ms >= percent_of(elapsed_ms, USED_PERCENT);

    if (is_in_debt || (has_waited && used >= percent_of(MIN(grant, demand->grant), USED_PERCENT)))
        grow(demand, grant);
    else
        shrink(demand, used);
    demand->grant = grant;
    demand->reported_ms = reported_ms;
    demand->report = *report;
}
