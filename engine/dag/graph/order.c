#include "engine/dag/graph/order.h"

#include "base/memory.h"

enum { MAX_TASKS_SHOWN = 24 };

/* `unmet` counts, by task, the edges from tasks that never became ready. Each such task has one. */
static uint32_t stuck_predecessor(const Dag *dag, const uint32_t *unmet, uint32_t task)
{
    const uint32_t *earlier = dag->tasks[task].after.items;

    while (unmet[*earlier] == 0)
        earlier++;
    return *earlier;
}

/* Edges that a table or a group implies have no place in the file. */
static bool is_implied(const DagTask *task, const DagTask *earlier)
{
    if (!task->table || !earlier->table)
        return false;
    if (task->table == earlier->table)
        return earlier->step < task->step;
    return task->step == STEP_PUBLISH && task->table->group && earlier->table->group &&
           earlier->step >= STEP_VALIDATE;
}

static void report_cycle(Builder *builder, const uint32_t *unmet, uint32_t start)
{
    SCOPED(buffer_release) Buffer path = {0};
    const Dag *dag = builder->dag;
    GraphError error = {.task = &dag->tasks[start], .key = "after"};
    uint32_t task = start;
    size_t length = 0;

    do {
        uint32_t earlier = stuck_predecessor(dag, unmet, task);

        if (++length <= MAX_TASKS_SHOWN)
            buffer_printf(&path, "%s -> ", dag->tasks[task].id);
        if (!error.item && !is_implied(&dag->tasks[task], &dag->tasks[earlier])) {
            error.task = &dag->tasks[task];
            error.item = dag->tasks[earlier].id;
        }
        task = earlier;
    } while (task != start);
    if (length > MAX_TASKS_SHOWN)
        buffer_printf(&path, "(%zu more) -> ", length - MAX_TASKS_SHOWN);
    builder_report(builder, error, "a cycle, in which each waits for the next: %s%s",
                   buffer_text(&path), dag->tasks[start].id);
}

/* Walks back from each stuck task. Meeting its own trail, a walk has found a new cycle. */
static void report_cycles(Builder *builder, const uint32_t *unmet)
{
    const Dag *dag = builder->dag;
    SCOPED(memory_release) uint32_t *trail = memory_new(dag->task_count, sizeof(uint32_t));

    for (uint32_t walk = 1; walk <= dag->task_count; walk++) {
        uint32_t task = walk - 1;

        for (; unmet[task] > 0 && trail[task] == 0; task = stuck_predecessor(dag, unmet, task))
            trail[task] = walk;
        if (trail[task] == walk)
            report_cycle(builder, unmet, task);
    }
}

void build_order(Builder *builder)
{
    Dag *dag = builder->dag;
    uint32_t *unmet = arena_new(&builder->scratch, dag->task_count, sizeof(uint32_t));
    uint32_t *order = arena_new(&dag->arena, dag->task_count, sizeof(uint32_t));
    size_t ordered = 0;

    for (size_t i = 0; i < dag->task_count; i++) {
        unmet[i] = dag->tasks[i].after.count;
        if (unmet[i] == 0)
            order[ordered++] = i;
    }
    for (size_t next = 0; next < ordered; next++) {
        TaskList followers = dag->tasks[order[next]].followers;

        for (size_t i = 0; i < followers.count; i++) {
            if (--unmet[followers.items[i]] == 0)
                order[ordered++] = followers.items[i];
        }
    }
    dag->order = order;
    if (ordered < dag->task_count)
        report_cycles(builder, unmet);
}
