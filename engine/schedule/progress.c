#include "engine/schedule/progress.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"

enum { FREE_TASKS = STEP_COUNT, USUAL_COMPRESSION = 5, CLEARANCE_DIVISOR = 20 };

/* History counts as much as this share of tonight's work, so one odd table has little effect. */
static const double weight_of_history = 0.1;

/* Less progress than this says more about starting up than about speed. */
static const double least_reliable_share = 0.05;

/* A task that has outrun its expectation is taken to need this much of its time again. */
static const double overrun_share = 0.2;

/* For tasks of one step and one basis. */
typedef struct {
    double all_expected_ms;
    double expected_ms; /* These two are of the tasks that have succeeded. */
    double actual_ms;
} Total;

typedef struct {
    Total by_step[STEP_COUNT + 1][BASIS_COUNT];
} Totals;

static Total *total_of(Totals *totals, const DagTask *task, Basis basis)
{
    return &totals->by_step[task->table ? (int)task->step : FREE_TASKS][basis];
}

static double slowness(const Total *total, Basis basis)
{
    double prior_ms = basis == BASIS_MEASURED ? total->all_expected_ms * weight_of_history : 0;

    if (total->expected_ms + prior_ms <= 0)
        return 1;
    return (total->actual_ms + prior_ms) / (total->expected_ms + prior_ms);
}

static Workload at_tonights_size(const DagTask *task, Workload usual, const TaskProgress *tonight)
{
    if (!task->table || task->step == STEP_EXTRACT || tonight->part_bytes == 0)
        return usual;
    if (usual.basis != BASIS_MEASURED || usual.part_bytes == 0) {
        int64_t shipped_bytes = MIN(tonight->source_bytes, tonight->part_bytes * USUAL_COMPRESSION);

        return workload_from_sizes(
            task, (TableSizes){tonight->source_bytes, shipped_bytes, tonight->part_bytes});
    }

    double ratio = (double)tonight->part_bytes / (double)usual.part_bytes;
    int64_t fixed_ms = MIN(usual.busy_ms, WORKLOAD_STARTING_MS);

    usual.busy_ms = fixed_ms + llround((double)(usual.busy_ms - fixed_ms) * ratio);
    usual.link_bytes = llround((double)usual.link_bytes * ratio);
    return usual;
}

static int64_t amount_left(int64_t expected, int64_t done, double share_done)
{
    if (share_done >= least_reliable_share && share_done < 1)
        return llround((double)done * (1 - share_done) / share_done);
    return MAX(expected - done, 0);
}

static Workload left_of_running(Workload whole, const TaskProgress *tonight)
{
    Workload left = whole;

    left.busy_ms = amount_left(whole.busy_ms, tonight->busy_ms, tonight->share_done);
    left.link_bytes = amount_left(whole.link_bytes, tonight->link_bytes, tonight->share_done);
    if (left.busy_ms == 0)
        left.busy_ms = llround((double)tonight->busy_ms * overrun_share);
    return left;
}

Workload *progress_remaining_work(const Dag *dag, const Workload *usual,
                                  const TaskProgress *tonight)
{
    Workload *left = memory_new(dag->task_count, sizeof *left);
    Totals totals = {0};

    for (size_t i = 0; i < dag->task_count; i++) {
        left[i] = at_tonights_size(&dag->tasks[i], usual[i], &tonight[i]);

        Total *total = total_of(&totals, &dag->tasks[i], left[i].basis);

        total->all_expected_ms += (double)left[i].busy_ms;
        if (tonight[i].state == TASK_SUCCESS) {
            total->expected_ms += (double)left[i].busy_ms;
            total->actual_ms += (double)tonight[i].busy_ms;
        }
    }
    for (size_t i = 0; i < dag->task_count; i++) {
        const Total *total = total_of(&totals, &dag->tasks[i], left[i].basis);

        left[i].busy_ms = llround((double)left[i].busy_ms * slowness(total, left[i].basis));
        if (tonight[i].state == TASK_RUNNING)
            left[i] = left_of_running(left[i], &tonight[i]);
    }
    return left;
}

bool progress_is_at_risk(bool was_at_risk, int64_t now_ms, int64_t finish_ms, int64_t deadline_ms)
{
    if (deadline_ms == NEVER_MS)
        return false;

    int64_t clearance_ms = was_at_risk ? MAX(deadline_ms - now_ms, 0) / CLEARANCE_DIVISOR : 0;

    return finish_ms > deadline_ms - clearance_ms;
}
