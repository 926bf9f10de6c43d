#include "engine/run/requests/retry_plan.h"

#include "base/document.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/run/requests/target.h"

enum { MOST_LINES_DESCRIBED = 200 };

static const char follows[] = "an upstream task is repeated";
static const char with_group[] = "its group is published together";
static const char asked_for[] = "it was asked for";

typedef struct {
    const Dag *dag;
    const TaskRecord *tasks;
    const json_t *rolled_back;
    bool has_from;
    Step from;
    bool accepts_data; /* A check is waived, so what failed it need not be read again. */
    RetryPlan plan;
} Planning;

typedef struct {
    Step step;
    const char *why;
} Restart;

static bool needs_retry(const TaskRecord *task)
{
    return task->state == TASK_FAILED || task->state == TASK_CANCELLED;
}

static const char *why_of(const TaskRecord *task)
{
    if (!needs_retry(task))
        return asked_for;
    return task->state == TASK_FAILED ? "it failed" : "it was cancelled";
}

static void move_back(Restart *restart, Step step, const char *why)
{
    if (step < restart->step)
        *restart = (Restart){step, why};
}

/* The first step that has not succeeded; for a table that is published, the first of all. */
static Step first_open_step(const TaskRecord *steps)
{
    for (Step step = 0; (int)step < STEP_COUNT; step++) {
        if (steps[step].state != TASK_SUCCESS)
            return step;
    }
    return STEP_EXTRACT;
}

static Restart find_restart(const Planning *planning, const DagTable *table, Step wanted)
{
    const TaskRecord *steps = &planning->tasks[table->first_task];
    const DagTask *described = &planning->dag->tasks[table->first_task];
    Step first = planning->has_from ? planning->from : wanted;
    Restart restart = {first, why_of(&steps[first])};

    for (Step step = 0; (int)step < STEP_COUNT; step++) {
        const TaskRecord *record = &steps[step];

        if (record->state != TASK_SUCCESS)
            move_back(&restart, step, why_of(record));
        if (planning->has_from)
            continue;
        if (record->attempts > 0 && record->fingerprint != described[step].fingerprint)
            move_back(&restart, step, "its settings changed");
        if (record->state == TASK_FAILED && record->error_kind == ERROR_DATA &&
            !planning->accepts_data)
            move_back(&restart, STEP_EXTRACT, "its data was at fault");
    }
    return restart;
}

static void choose_table(Planning *planning, const DagTable *table, Step wanted)
{
    Restart restart = find_restart(planning, table, wanted);

    for (Step step = restart.step; (int)step < STEP_COUNT; step++)
        planning->plan[table->first_task + step] = restart.why;
}

static void choose_task(Planning *planning, size_t task)
{
    const DagTask *described = &planning->dag->tasks[task];

    if (described->table)
        choose_table(planning, described->table, described->step);
    else
        planning->plan[task] = why_of(&planning->tasks[task]);
}

static void choose_target(Planning *planning, Target target)
{
    if (target.count == 1)
        choose_task(planning, target.first);
    else
        choose_table(planning, target.table, first_open_step(&planning->tasks[target.first]));
}

/* The first step that the table must repeat to be published with `chosen`; STEP_COUNT if none. */
static int step_to_rejoin(const Planning *planning, const DagTable *table, const DagTable *chosen)
{
    const TaskRecord *publish = &planning->tasks[table->first_task + STEP_PUBLISH];
    bool is_rolled_back =
        publish->state != TASK_SKIPPED && json_object_get(planning->rolled_back, table->name);

    if (is_rolled_back && planning->plan[chosen->first_task + STEP_EXTRACT])
        return STEP_EXTRACT;
    return publish->state == TASK_FAILED ? STEP_PUBLISH : STEP_COUNT;
}

static void add_rest_of_group(Planning *planning, const DagTable *chosen)
{
    const Dag *dag = planning->dag;

    for (const DagTable *table = dag->tables; table < dag->tables + dag->table_count; table++) {
        const char **steps = &planning->plan[table->first_task];

        if (!text_equal(table->group, chosen->group) || retry_plan_chose(planning->plan, table))
            continue;
        for (int step = step_to_rejoin(planning, table, chosen); step < STEP_COUNT; step++)
            steps[step] = with_group;
    }
}

/* What was skipped stays so, and so is no way through to what comes after it. */
static void add_followers(Planning *planning)
{
    const Dag *dag = planning->dag;

    for (size_t i = 0; i < dag->task_count; i++) {
        TaskList followers = dag->tasks[dag->order[i]].followers;

        for (size_t j = 0; planning->plan[dag->order[i]] && j < followers.count; j++) {
            size_t follower = followers.items[j];

            if (!planning->plan[follower] && planning->tasks[follower].state != TASK_SKIPPED)
                planning->plan[follower] = follows;
        }
    }
}

static bool check_full(const Dag *dag, const Request *request, Error *err)
{
    if (!document_flag(request->options, "full", false))
        return true;
    for (size_t i = 0; i < json_array_size(request->targets); i++) {
        Target target = target_at(dag, request->targets, i);

        if (!target.table)
            return error_set(err, ERROR_CONFIG, "--full is for tables, and %s is a task",
                             dag->tasks[target.first].id);
        if (table_is_feed(target.table->parsed) && !request->reason)
            return error_set(err, ERROR_CONFIG,
                             "%s is a feed, so --full deletes all of its target's rows and loads "
                             "only this night's; if those are the whole table, add a --reason",
                             target.table->name);
    }
    return true;
}

bool retry_plan(const Dag *dag, const TaskRecord *tasks, const json_t *rolled_back,
                const Request *request, RetryPlan *out, Error *err)
{
    const char *from = document_text(request->options, "from", NULL);
    size_t target_count = json_array_size(request->targets);
    Planning planning = {
        .dag = dag,
        .tasks = tasks,
        .rolled_back = rolled_back,
        .accepts_data = json_array_size(document_get(request->options, "accept")) > 0,
    };

    if (!targets_check(dag, request->targets, err) || !check_full(dag, request, err))
        return false;
    planning.has_from = from && step_named(from, &planning.from);
    planning.plan = *out = memory_new(dag->task_count, sizeof(char *));
    for (size_t i = 0; i < target_count; i++)
        choose_target(&planning, target_at(dag, request->targets, i));
    for (size_t task = 0; target_count == 0 && task < dag->task_count; task++) {
        if (needs_retry(&tasks[task]) && !planning.plan[task])
            choose_task(&planning, task);
    }
    for (const DagTable *table = dag->tables; table < dag->tables + dag->table_count; table++) {
        if (table->group && retry_plan_chose(planning.plan, table))
            add_rest_of_group(&planning, table);
    }
    add_followers(&planning);
    return true;
}

bool retry_plan_chose(RetryPlan plan, const DagTable *table)
{
    const char *why = plan[table->first_task + STEP_PUBLISH];

    return why && why != follows && why != with_group;
}

size_t retry_plan_describe(const Dag *dag, RetryPlan plan, Buffer *into)
{
    size_t count = 0;

    for (size_t task = 0; task < dag->task_count; task++) {
        const DagTask *described = &dag->tasks[task];
        bool continues = described->table && described->step > STEP_EXTRACT && plan[task - 1];

        if (!plan[task] || continues || ++count > MOST_LINES_DESCRIBED)
            continue;
        buffer_printf(into, "  %s%s: %s\n", described->id,
                      described->table && described->step < STEP_PUBLISH ? " onwards" : "",
                      plan[task]);
    }
    if (count > MOST_LINES_DESCRIBED)
        buffer_printf(into, "  and %zu more\n", count - MOST_LINES_DESCRIBED);
    return count;
}
