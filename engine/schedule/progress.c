#include "engine/schedule/progress.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"

enum { FREE_TASKS = STEP_COUNT, USUAL_COMPRESSION = 5, CLEARANCE_DIVISOR = 20 };

/* History counts as much as this share of tonight's work, so one odd table has little effect. */
static const double weight_of_history = 0.1;

/* Less progress than this says more about starting up than about speed, until that much time has
 * passed. */
static const double least_reliable_share = 0.05;
enum { STARTING_UP_MS = 30 * SECOND_MS };

/* A stage counts rows before it has sent them, which matters until it has sent about this much. */
enum { BUFFERED_BYTES = 4 * MIB };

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

/* While a table is extracted. Of one that nothing else is known of, all is taken to be sent. */
static Workload at_size_found(const DagTask *task, Workload usual, int64_t found_bytes)
{
    TableSizes sizes = {found_bytes, found_bytes, found_bytes / USUAL_COMPRESSION};

    if (task->step != STEP_EXTRACT)
        return usual.basis == BASIS_GUESSED ? workload_from_sizes(task, sizes) : usual;
    if (task->links[0])
        usual.link_bytes = found_bytes;
    return usual;
}

static Workload at_tonights_size(const DagTask *task, Workload usual, const TaskProgress *tonight)
{
    if (task->table && tonight->found_bytes > 0)
        return at_size_found(task, usual, tonight->found_bytes);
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

static bool shows_its_speed(const TaskProgress *tonight)
{
    if (tonight->share_done <= 0 || tonight->share_done >= 1)
        return false;
    return tonight->share_done >= least_reliable_share || tonight->elapsed_ms >= STARTING_UP_MS;
}

static int64_t extrapolate(int64_t done, const TaskProgress *tonight)
{
    return llround((double)done * (1 - tonight->share_done) / tonight->share_done);
}

static int64_t busy_ms_left(int64_t expected_ms, const TaskProgress *tonight)
{
    if (shows_its_speed(tonight))
        return extrapolate(tonight->busy_ms, tonight);
    if (tonight->busy_ms < expected_ms)
        return expected_ms - tonight->busy_ms;
    return llround((double)tonight->busy_ms * overrun_share);
}

/* An overrun counts only by its excess, since a transfer reaches exactly what was expected just
 * before it ends. */
static int64_t link_bytes_left(const DagTask *task, int64_t expected, const TaskProgress *tonight)
{
    int64_t done = tonight->link_bytes;
    int64_t left =
        done < expected ? expected - done : llround((double)(done - expected) * overrun_share);

    if (!shows_its_speed(tonight))
        return left;

    /* Its size is known, and its share includes what it could skip or had sent before. */
    if (task->step <= STEP_TRANSFER)
        return MIN(left, llround((double)expected * (1 - tonight->share_done)));
    if (task->sends_rows_over_link && done < BUFFERED_BYTES)
        return MAX(left, extrapolate(done, tonight));
    return extrapolate(done, tonight);
}

static Workload left_of_running(const DagTask *task, Workload whole, const TaskProgress *tonight)
{
    Workload left = whole;

    left.busy_ms = busy_ms_left(whole.busy_ms, tonight);
    left.link_bytes = link_bytes_left(task, whole.link_bytes, tonight);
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
            left[i] = left_of_running(&dag->tasks[i], left[i], &tonight[i]);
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
