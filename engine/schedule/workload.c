#include "engine/schedule/workload.h"

#include <stdlib.h>

#include "base/document.h"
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
    bool reads_only_changes = document_get(step->table->settings, "extract.cursor");

    if (step->step == STEP_EXTRACT && !reads_only_changes)
        return sizes.source_bytes;
    return step->step == STEP_TRANSFER ? sizes.part_bytes : sizes.shipped_bytes;
}

/* Rows reach the warehouse's side once: by transfer if there is a landing store, else by stage. */
static bool sends_rows(const DagTask *step)
{
    Step sender = document_get(step->table->settings, "transfer.to") ? STEP_TRANSFER : STEP_STAGE;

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

/* A ratio or a percentage, which may have been written 5, "5:1" or "2%". */
static double leading_number(const json_t *settings, const char *path, double fallback)
{
    const char *text = document_text(settings, path, NULL);

    return text ? strtod(text, NULL) : document_number(settings, path, fallback);
}

bool workload_estimated_sizes(const DagTable *table, bool in_full, TableSizes *out)
{
    int64_t bytes = document_size(table->settings, "estimate.bytes", -1);
    double percent = in_full ? 100 : leading_number(table->settings, "estimate.changed", 100);
    double shipped = (double)bytes * percent / 100;
    double compression = leading_number(table->settings, "estimate.compression", 1);

    *out = (TableSizes){
        .source_bytes = bytes,
        .shipped_bytes = (int64_t)shipped,
        .part_bytes = (int64_t)(compression > 0 ? shipped / compression : shipped),
    };
    return bytes >= 0;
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
