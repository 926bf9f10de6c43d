#include "base/clock.h"
#include "base/memory.h"
#include "engine/schedule/progress.h"
#include "tests/unit/unit.h"

enum { TASKS = 10 };

static const DagTable table;

/* Ten tables' stage steps, each of which usually takes ten seconds for a megabyte. */
static Workload *remaining(const TaskProgress *tonight)
{
    DagTask tasks[TASKS];
    Workload usual[TASKS];

    for (size_t i = 0; i < TASKS; i++) {
        tasks[i] = (DagTask){.table = &table, .step = STEP_STAGE};
        usual[i] = (Workload){BASIS_MEASURED, 10 * SECOND_MS, MIB, MIB, 0};
    }
    return progress_remaining_work(&(Dag){.tasks = tasks, .task_count = TASKS}, usual, tonight);
}

TEST(a_slow_night_slows_what_is_left)
{
    TaskProgress tonight[TASKS] = {0};

    for (size_t i = 0; i < TASKS - 1; i++)
        tonight[i] = (TaskProgress){.state = TASK_SUCCESS, .busy_ms = 20 * SECOND_MS};

    SCOPED(memory_release) Workload *left = remaining(tonight);

    assert_int_equal(left[TASKS - 1].busy_ms, 19 * SECOND_MS);
}

TEST(a_larger_extract_enlarges_the_later_steps)
{
    TaskProgress tonight[TASKS] = {{.part_bytes = 3 * MIB}};
    SCOPED(memory_release) Workload *left = remaining(tonight);

    assert_in_range(left[0].busy_ms, 29 * SECOND_MS, 30 * SECOND_MS);
    assert_int_equal(left[0].link_bytes, 3 * MIB);
    assert_int_equal(left[1].busy_ms, 10 * SECOND_MS);
}

TEST(a_running_task_is_judged_by_its_progress)
{
    TaskProgress tonight[TASKS] = {
        {.state = TASK_RUNNING, .busy_ms = 30 * SECOND_MS, .share_done = 0.25},
        {.state = TASK_RUNNING, .busy_ms = 4 * SECOND_MS},
        {.state = TASK_RUNNING, .busy_ms = 50 * SECOND_MS},
    };
    SCOPED(memory_release) Workload *left = remaining(tonight);

    assert_int_equal(left[0].busy_ms, 90 * SECOND_MS);
    assert_int_equal(left[1].busy_ms, 6 * SECOND_MS);
    assert_int_equal(left[2].busy_ms, 10 * SECOND_MS);
}

TEST(a_small_share_counts_once_the_task_is_past_starting_up)
{
    TaskProgress tonight[TASKS] = {
        {TASK_RUNNING, .busy_ms = SECOND_MS, .elapsed_ms = SECOND_MS, .share_done = 0.01},
        {TASK_RUNNING, .busy_ms = MINUTE_MS, .elapsed_ms = MINUTE_MS, .share_done = 0.01},
    };
    SCOPED(memory_release) Workload *left = remaining(tonight);

    assert_int_equal(left[0].busy_ms, 9 * SECOND_MS);
    assert_int_equal(left[1].busy_ms, 99 * MINUTE_MS);
}

TEST(a_task_that_sends_more_than_expected_has_more_to_send)
{
    TaskProgress tonight[TASKS] = {
        {TASK_RUNNING, .link_bytes = MIB},
        {TASK_RUNNING, .link_bytes = 11 * MIB},
    };
    SCOPED(memory_release) Workload *left = remaining(tonight);

    assert_int_equal(left[0].link_bytes, 0);
    assert_int_equal(left[1].link_bytes, 2 * MIB);
}

TEST(a_resumed_transfer_has_only_the_rest_to_send)
{
    DagTask transfer = {.table = &table, .step = STEP_TRANSFER};
    Workload usual = {BASIS_MEASURED, SECOND_MS, 100 * MIB, 100 * MIB, 0};
    TaskProgress tonight = {TASK_RUNNING, .link_bytes = MIB, .share_done = 0.75};
    SCOPED(memory_release)
    Workload *left =
        progress_remaining_work(&(Dag){.tasks = &transfer, .task_count = 1}, &usual, &tonight);

    assert_int_equal(left->link_bytes, 25 * MIB);
}

TEST(a_forecast_that_hovers_at_the_deadline_does_not_flap)
{
    int64_t deadline_ms = 5 * HOUR_MS;

    assert_false(progress_is_at_risk(false, 0, deadline_ms - MINUTE_MS, deadline_ms));
    assert_true(progress_is_at_risk(false, 0, deadline_ms + MINUTE_MS, deadline_ms));
    assert_true(progress_is_at_risk(true, 0, deadline_ms - MINUTE_MS, deadline_ms));
    assert_false(progress_is_at_risk(true, 0, deadline_ms - 20 * MINUTE_MS, deadline_ms));
    assert_false(progress_is_at_risk(false, 0, NEVER_MS, NEVER_MS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_night_slows_what_is_left),
        cmocka_unit_test(a_larger_extract_enlarges_the_later_steps),
        cmocka_unit_test(a_running_task_is_judged_by_its_progress),
        cmocka_unit_test(a_small_share_counts_once_the_task_is_past_starting_up),
        cmocka_unit_test(a_task_that_sends_more_than_expected_has_more_to_send),
        cmocka_unit_test(a_resumed_transfer_has_only_the_rest_to_send),
        cmocka_unit_test(a_forecast_that_hovers_at_the_deadline_does_not_flap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
