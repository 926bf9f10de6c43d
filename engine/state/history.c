#include "engine/state/history.h"

#include <stdlib.h>

#include "base/memory.h"

enum { NIGHTS_CONSULTED = 5 };

typedef enum { FIGURE_BUSY_MS, FIGURE_LINK_BYTES, FIGURE_PART_BYTES, FIGURE_COUNT } Figure;

typedef struct {
    int64_t figures[FIGURE_COUNT][NIGHTS_CONSULTED];
    size_t count;
} Samples;

static int compare_figures(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

/* Of two middle values the lower, since a table's first night is often its only full one. */
static int64_t median(Samples *samples, Figure figure)
{
    qsort(samples->figures[figure], samples->count, sizeof(int64_t), compare_figures);
    return samples->figures[figure][(samples->count - 1) / 2];
}

static void collect_samples(State *state, const Dag *dag, int64_t before_ms, Samples *samples)
{
    SCOPED(rows_release)
    Rows rows = state_read(
        state,
        "SELECT attempt.busy_ms, attempt.link_bytes,"
        "       json_extract(run_table.counts, '$.part_bytes'), task.name"
        "  FROM (SELECT id FROM run"
        "         WHERE dag = ? AND scheduled_ms < ?"
        "         ORDER BY scheduled_ms DESC LIMIT ?) AS recent"
        "  JOIN task ON task.run_id = recent.id AND task.state = 'success'"
        "  JOIN attempt ON attempt.run_id = recent.id"
        "              AND attempt.task = task.name"
        "              AND attempt.number = task.attempts"
        "  LEFT JOIN run_table ON run_table.run_id = recent.id"
        "                     AND run_table.name = task.table_name",
        SQL_VALUES(sql_text(dag->name), sql_integer(before_ms), sql_integer(NIGHTS_CONSULTED)));

    while (rows_next(&rows)) {
        const DagTask *task = dag_find_task(dag, rows_text(&rows, FIGURE_COUNT));

        if (!task)
            continue;

        Samples *own = &samples[task - dag->tasks];

        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            own->figures[figure][own->count] = rows_integer(&rows, figure);
        own->count++;
    }
}

Workload *history_workloads(State *state, const Dag *dag, int64_t before_ms)
{
    Workload *workloads = workloads_from_estimates(dag);
    SCOPED(memory_release) Samples *samples = memory_new(dag->task_count, sizeof *samples);

    if (state)
        collect_samples(state, dag, before_ms, samples);
    for (size_t i = 0; i < dag->task_count; i++) {
        if (samples[i].count == 0)
            continue;
        workloads[i] = workload_from_records(&dag->tasks[i], median(&samples[i], FIGURE_BUSY_MS),
                                             median(&samples[i], FIGURE_LINK_BYTES),
                                             median(&samples[i], FIGURE_PART_BYTES));
    }
    return workloads;
}
