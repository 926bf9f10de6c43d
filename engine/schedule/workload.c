#include "engine/schedule/workload.h"

#include "base/memory.h"

enum { MEGABYTE = 1000 * 1000, GUESSED_MS = SECOND_MS };

int64_t workload_assumed_speed(Step step)
{
    static const int64_t megabytes_per_second[STEP_COUNT] = {
        [STEP_EXTRACT] = 250,   [STEP_TRANSFER] = 1250, [STEP_STAGE] = 1000,
        [STEP_VALIDATE] = 5000, [STEP_PUBLISH] = 2000,
    };

    return megabytes_per_second[step] * MEGABYTE;
}

static int64_t ms_to_move(int64_t bytes, int64_t bytes_per_second)
{
    return (int64_t)((double)bytes * SECOND_MS / (double)bytes_per_second);
}

static int64_t bytes_handled(const DagTask *step, TableSizes sizes)
{
    bool reads_only_changes = step->table->parsed->extract.cursor.is_set;

    if (step->step == STEP_EXTRACT && !reads_only_changes)
        return sizes.source_bytes;
    return step->step == STEP_TRANSFER ? sizes.part_bytes : sizes.shipped_bytes;
}

/* Rows reach the warehouse's side once: by transfer if there is a landing store, else by stage. */
static bool sends_rows(const DagTask *step)
{
    Step sender = step->table->parsed->transfer.to ? STEP_TRANSFER : STEP_STAGE;

    return step->step == STEP_EXTRACT || step->step == sender;
}

Workload workload_from_sizes(const DagTask *step, TableSizes sizes)
{
    bool is_idle = step->step == STEP_TRANSFER && !sends_rows(step);
    int64_t bytes = is_idle ? 0 : bytes_handled(step, sizes);

    return (Workload){
        .basis = BASIS_ESTIMATED,
        .busy_ms = MAX(WORKLOAD_STARTING_MS, ms_to_move(bytes, workload_assumed_speed(step->step))),
        .link_bytes = step->links[0] && sends_rows(step) ? bytes : 0,
        .part_bytes = sizes.part_bytes,
    };
}

bool workload_estimated_sizes(const DagTable *table, bool in_full, TableSizes *out)
{
    EstimateSettings estimate = table->parsed->estimate;
    double percent = in_full ? 100 : estimate.changed_percent;
    double shipped = (double)estimate.bytes * percent / 100;

    *out = (TableSizes){
        .source_bytes = estimate.bytes,
        .shipped_bytes = (int64_t)shipped,
        .part_bytes =
            (int64_t)(estimate.compression > 0 ? shipped / estimate.compression : shipped),
    };
    return estimate.has_bytes;
}

Workload *workloads_from_estimates(const Dag *dag)
{
    Workload *workloads = memory_new(dag->task_count, sizeof *workloads);

    for (size_t i = 0; i < dag->task_count; i++) {
        const DagTask *task = &dag->tasks[i];
        TableSizes sizes;

        if (task->table && workload_estimated_sizes(task->table, false, &sizes))
            workloads[i] = workload_from_sizes(task, sizes);
        else
            workloads[i] = (Workload){.basis = BASIS_GUESSED, .busy_ms = GUESSED_MS};
    }
    return workloads;
}

int64_t *workload_expected_ms(const Dag *dag, const Workload *workloads)
{
    int64_t *expected_ms = memory_new(dag->task_count, sizeof *expected_ms);

    for (size_t i = 0; i < dag->task_count; i++) {
        const DagLink *link = dag->tasks[i].links[0];

        expected_ms[i] = workloads[i].busy_ms;
        if (link && link->bytes_per_second > 0)
            expected_ms[i] =
                MAX(expected_ms[i], ms_to_move(workloads[i].link_bytes, link->bytes_per_second));
    }
    return expected_ms;
}
