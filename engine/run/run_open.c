/* Taking a run, giving it a graph, and letting it go. */
#include "engine/run/core/run.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/zone.h"
#include "engine/dag/frozen.h"
#include "engine/run/attempts/start.h"
#include "engine/run/expansion.h"
#include "engine/schedule/calendar.h"
#include "engine/state/dags.h"
#include "engine/state/history.h"
#include "engine/state/home.h"
#include "engine/state/ownership.h"

static void explain_closed_link(const Run *run, TaskRecord *record, const Standing *standing)
{
    const char *link = standing->closed_link->name;

    if (standing->not_before_ms == NEVER_MS)
        record->reason = memory_printf("the link %s is paused", link);
    else
        record->reason =
            memory_printf("the link %s is paused until %s", link,
                          zone_time_of_day(run->dag->timezone, standing->not_before_ms).text);
}

static void hear_standing(void *owner, size_t task, const Standing *standing)
{
    Run *run = owner;
    TaskRecord *record = &run->tasks[task];

    record->state = standing->state;
    record->failures = standing->failures;
    record->not_before_ms = standing->not_before_ms;
    record->finished_ms = task_state_is_final(standing->state) ? clock_now_ms() : 0;
    record->awaits_source &= standing->state == TASK_PENDING || standing->state == TASK_RUNNING;
    if (!record->awaits_source)
        record_set_text(&record->reason, NULL);
    if (standing->closed_link)
        explain_closed_link(run, record, standing);
    run_touch(run, task);
}

static void open_night(Run *run)
{
    const Dag *dag = run->dag;
    int64_t scheduled_ms = run->record.start.scheduled_ms;
    SCOPED(memory_release) Standing *standings = memory_new(dag->task_count, sizeof(Standing));
    SCOPED(memory_release)
    Workload *work = history_workloads(run->engine->state, dag, scheduled_ms);
    SCOPED(memory_release) int64_t *expected_ms = workload_expected_ms(dag, work);

    for (size_t i = 0; i < dag->task_count; i++) {
        const TaskRecord *task = &run->tasks[i];

        standings[i] = (Standing){task->state, task->failures, task->not_before_ms, NULL};
    }

    NightSetup setup = {dag, scheduled_ms, standings, expected_ms, hear_standing, run};

    run->night = night_open(run->engine->scheduler, &setup);
}

static void load_graph(Run *run, SharedDag *graph)
{
    State *state = run->engine->state;
    const Dag *dag = graph->dag;

    run->graph = shared_dag_use(graph);
    run->dag = dag;
    run->tasks = tasks_load(state, run->record.id, dag);
    run->tables = tables_load(state, run->record.id, dag);
    run->is_changed = memory_new(dag->task_count, sizeof(bool));
    run->changes = memory_new(dag->task_count, sizeof(uint32_t));
    run->is_announced = false;
    run->engine->order_is_stale = true;
    open_night(run);
    run_place_holds(run);

    /* What they were waiting for is looked at afresh. */
    for (size_t task = 0; task < dag->task_count; task++) {
        if (run->tasks[task].state == TASK_WAITING)
            night_requeue(run->night, task);
    }
}

static void unload_graph(Run *run)
{
    night_close(run->night);
    tasks_free(run->tasks, run->dag->task_count);
    tables_free(run->tables, run->dag->table_count);
    free(run->is_changed);
    free(run->changes);
    shared_dag_release(&run->graph);
}

/* Only when a table joins the run: a person may since have retried it by name. */
static void skip_tables_not_due(Run *run, const Dag *before)
{
    for (size_t i = 0; i < run->dag->table_count; i++) {
        const DagTable *table = &run->dag->tables[i];
        const char *why_not = calendar_why_not_due(run->dag, table, run->record.start.date);

        if (why_not && !(before && dag_find_table(before, table->name)))
            run_skip_table(run, table, why_not);
    }
}

void run_change_graph(Run *run, SharedDag *graph)
{
    SCOPED(shared_dag_release) SharedDag *before = shared_dag_use(run->graph);

    run_report_tasks(run);
    unload_graph(run);
    runs_set_graph(run->engine->state, &run->record, graph->dag);
    load_graph(run, graph);
    attempts_follow_graph(run);
    skip_tables_not_due(run, before->dag);
}

static bool recall_graph(State *state, const RunRecord *record, SharedDag *current, SharedDag **out,
                         Error *err)
{
    Dag *thawed = NULL;

    if (graphs_equals(state, record->graph_id, current->dag)) {
        *out = shared_dag_use(current);
        return true;
    }
    if (!graphs_thaw(state, record->graph_id, &thawed, err))
        return false;
    dag_take_secrets(thawed, current->dag);
    *out = shared_dag_new(&thawed);
    return true;
}

static bool has_started(const Run *run)
{
    for (size_t task = 0; task < run->dag->task_count; task++) {
        if (run->tasks[task].attempts > 0)
            return true;
    }
    return false;
}

static Run *add_run(Engine *engine, const RunRecord *record, SharedDag *graph, const char *folder)
{
    Run *run = memory_new(1, sizeof(Run));

    run->engine = engine;
    run->record = *record;
    run->folder = memory_printf("%s", folder);
    run->is_paused = dags_is_paused(engine->state, graph->dag->name);
    TAILQ_INSERT_TAIL(&engine->runs, run, siblings);
    load_graph(run, graph);
    run->is_queued = !has_started(run);
    return run;
}

/* One that was only prepared, by a `skip` ahead of its time, has yet to start with any graph. */
static void begin_afresh_if_unstarted(Run *run, SharedDag *current)
{
    if (run->record.state != RUN_STOPPED || has_started(run) || expansion_has_happened(run))
        return;
    run->record.started_ms = clock_now_ms();
    if (run->graph != current)
        run_change_graph(run, current);
}

RunOpening run_open(Engine *engine, SharedDag *current, const RunStart *start, Run **out,
                    Error *err)
{
    SCOPED(arena_release) Arena arena = {0};
    SCOPED(shared_dag_release) SharedDag *graph = NULL;
    const Dag *dag = current->dag;
    const char *folder = home_run_folder(&arena, engine->home, dag->name, start->id);
    RunRecord record;

    /* From here to the commit no other engine can create the run, or finish it. */
    state_begin(engine->state);

    bool is_new = !runs_find(engine->state, dag->name, start->id, &record);

    if (is_new) {
        runs_create(engine->state, dag, start, &record);
        runs_set_graph(engine->state, &record, dag);
        graph = shared_dag_use(current);
    } else if (!recall_graph(engine->state, &record, current, &graph, err)) {
        return RUN_NOT_OPENED;
    }
    if (!ownership_take(engine->lock_fd, record.id)) {
        error_set(err, ERROR_TRANSIENT, "another engine is running %s %s", dag->name, start->id);
        return RUN_OWNED_ELSEWHERE;
    }

    /* If this fails, so does each attempt, and says why. */
    folder_create(folder, &(Error){0});
    *out = add_run(engine, &record, graph, folder);
    if (is_new) {
        skip_tables_not_due(*out, NULL);
    } else {
        begin_afresh_if_unstarted(*out, current);
        attempts_recover(*out);
    }
    return RUN_OPENED;
}

void run_close(Run *run)
{
    Engine *engine = run->engine;

    if (run->is_announced) {
        ENGINE_NOTIFY(engine, run_closing, run);
    }
    TAILQ_REMOVE(&engine->runs, run, siblings);
    ownership_give_up(engine->lock_fd, run->record.id);
    unload_graph(run);
    json_decref(run->scope.only);
    free(run->folder);
    free(run);
}
