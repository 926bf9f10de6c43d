#include "tests/unit/unit.h"

#include "engine/schedule/link_budget.h"
#include "engine/schedule/link_demand.h"

enum { BUDGET = 1000000, REPORT_MS = 500 };

/* One report of a task that is served first, and could move `able` bytes a second. */
static int64_t report_once(LinkDemand *demand, int64_t able)
{
    int64_t grant = MIN(MAX(demand->bytes_per_second, 1), BUDGET);
    AttemptProgress report = demand->report;

    report.link_bytes += MIN(able, grant) * REPORT_MS / SECOND_MS;
    report.throttled_ms += able > grant ? REPORT_MS : 0;
    link_demand_update(demand, &report, demand->reported_ms + REPORT_MS, grant);
    return grant;
}

TEST(a_slow_task_is_left_little_more_than_it_uses)
{
    enum { ABLE = BUDGET / 3 };
    LinkDemand demand = {.bytes_per_second = UNLIMITED_DEMAND};

    report_once(&demand, ABLE);
    for (int i = 0; i < 50; i++)
        assert_in_range(report_once(&demand, ABLE), ABLE, ABLE + BUDGET / 50);
}

TEST(a_task_that_speeds_up_gets_the_whole_link_within_seconds)
{
    LinkDemand demand = {.bytes_per_second = UNLIMITED_DEMAND};

    report_once(&demand, BUDGET / 100);
    for (int i = 0; i < 7; i++)
        report_once(&demand, 2 * BUDGET);
    assert_int_equal(report_once(&demand, 2 * BUDGET), BUDGET);
}

TEST(a_silent_task_gives_all_back_and_gets_all_again_at_once)
{
    LinkDemand demand = {.bytes_per_second = UNLIMITED_DEMAND};

    report_once(&demand, 0);
    assert_int_equal(demand.bytes_per_second, 0);
    report_once(&demand, 2 * BUDGET);
    assert_int_equal(report_once(&demand, 2 * BUDGET), BUDGET);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_task_is_left_little_more_than_it_uses),
        cmocka_unit_test(a_task_that_speeds_up_gets_the_whole_link_within_seconds),
        cmocka_unit_test(a_silent_task_gives_all_back_and_gets_all_again_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
