#include <stdlib.h>

#include "base/document.h"
#include "base/memory.h"
#include "base/zone.h"
#include "engine/alerts/observers.h"
#include "engine/alerts/raise.h"
#include "engine/schedule/calendar.h"
#include "engine/schedule/urgency.h"
#include "engine/state/dags.h"
#include "engine/state/deadlines.h"

enum { DAY_MINUTES = DAY_MS / MINUTE_MS };

/* Whoever resumes a night that is no longer open, so long after its deadline, knows that it is
 * late. */
enum { KNOWN_LATE_MS = HOUR_MS };

typedef struct {
    Engine *engine;
    int64_t due_ms;
} DeadlineAlerts;

static void *open_observer(Engine *engine)
{
    DeadlineAlerts *self = memory_new(1, sizeof *self);

    *self = (DeadlineAlerts){engine, NEVER_MS};
    return self;
}

static void on_dag_loaded(void *context, const Dag *dag)
{
    (void)dag;
    ((DeadlineAlerts *)context)->due_ms = 0;
}

static void on_run_opened(void *context, Run *run)
{
    on_dag_loaded(context, run->dag);
}

/* Each deadline is checked once: a table that is loaded again afterwards was still in time. */
static bool claim_check(State *state, const AlertNight *night, int64_t deadline_ms)
{
    Label deadline = zone_time_of_day(night->dag->timezone, deadline_ms);

    return json_array_size(document_get(night->dag->settings, "alerts")) > 0 &&
           !marks_since_ms(state, alert_mark(night, MARK_DONE, NULL, NULL)) &&
           marks_set(state, alert_mark(night, "deadline", deadline.text, NULL));
}

static void raise_late(Engine *engine, const AlertNight *night, int64_t deadline_ms,
                       const json_t *causes)
{
    SCOPED(arena_release) Arena arena = {0};
    const Dag *dag = night->dag;

    if (json_array_size(causes) == 0)
        return;
    marks_set(engine->state, alert_mark(night, MARK_UNRECOVERED, NULL, NULL));
    alert_raise(engine, night, "late",
                arena_printf(
                    &arena, "late, %s not finished by %s%s", message_subject(&arena, night, causes),
                    zone_time_of_day(dag->timezone, deadline_ms).text,
                    dags_is_paused(engine->state, dag->name) ? " (the DAG is paused)" : ""),
                causes);
}

/* Checks the deadlines that have passed since `from_ms`, and returns the next. */
static int64_t check_run(Engine *engine, const Dag *dag, const RunRecord *run, int64_t from_ms,
                         int64_t now_ms)
{
    AlertNight night = {engine->home, dag, run->start};
    int64_t deadline_ms = from_ms;

    while ((deadline_ms = deadlines_next_ms(engine->state, run->id, deadline_ms)) <= now_ms) {
        if (!claim_check(engine->state, &night, deadline_ms))
            continue;

        SCOPED(document_release)
        json_t *unfinished = deadlines_unfinished(engine->state, run->id, deadline_ms);
        SCOPED(document_release) json_t *causes = alert_causes_of_delay(&night, unfinished);

        raise_late(engine, &night, deadline_ms, causes);
    }
    return deadline_ms;
}

static json_t *tasks_due(const AlertNight *night, int64_t deadline_ms)
{
    const Dag *dag = night->dag;
    json_t *due = json_array();

    for (const DagTask *task = dag->tasks; task < dag->tasks + dag->task_count; task++) {
        const DagTable *table = task->table;

        if (table &&
            (task->step != STEP_EXTRACT || calendar_why_not_due(dag, table, night->start.date)))
            continue;
        if (urgency_deadline_ms(dag, table, night->start.scheduled_ms) == deadline_ms)
            json_array_append_new(due, json_pack("{ss ss ss? ss?}", "id", task->id, "error",
                                                 "the night has not started", "owner", task->owner,
                                                 "runbook", task->runbook));
    }
    return due;
}

static void check_unstarted(Engine *engine, const AlertNight *night, int64_t deadline_ms)
{
    if (!claim_check(engine->state, night, deadline_ms))
        return;

    SCOPED(document_release) json_t *tasks = tasks_due(night, deadline_ms);
    SCOPED(document_release) json_t *causes = message_causes(tasks);
    size_t position;
    json_t *cause;

    json_array_foreach (causes, position, cause)
        message_add_command(night, cause, "run");
    raise_late(engine, night, deadline_ms, causes);
}

/* Checks the last night whose deadline at `minutes` has passed, if that was after `from_ms`. So an
 * outage of a week gives one alert, not seven. Returns when the clock next shows that time. */
static int64_t check_time_of_day(Engine *engine, const Dag *dag, int minutes, int64_t from_ms,
                                 int64_t now_ms)
{
    int64_t last_ms = now_ms - (int64_t)2 * DAY_MS;
    int64_t next_ms;
    RunRecord run;

    while ((next_ms = zone_next_time_of_day(dag->timezone, minutes, last_ms)) <= now_ms)
        last_ms = next_ms;

    AlertNight night = {engine->home, dag, cron_latest(dag->schedule, dag->timezone, last_ms - 1)};
    int64_t deadline_ms = cron_deadline_ms(dag->timezone, minutes, night.start.scheduled_ms);

    if (deadline_ms <= from_ms)
        return next_ms;
    if (runs_find(engine->state, dag->name, night.start.id, &run))
        check_run(engine, dag, &run, 0, now_ms);
    else if (dag->schedule)
        check_unstarted(engine, &night, deadline_ms);
    return next_ms;
}

/* For a service: the nights that it has not got, because they are over or never began. */
static int64_t check_schedule(Engine *engine, const Dag *dag, int64_t now_ms)
{
    int64_t from_ms = deadlines_advance(engine->state, dag->name, now_ms);
    int64_t due_ms = NEVER_MS;
    bool is_checked[DAY_MINUTES] = {0};

    for (size_t i = 0; i <= dag->table_count; i++) {
        int minutes =
            i < dag->table_count ? dag->tables[i].deadline_minutes : dag->deadline_minutes;

        if (minutes == NO_TIME_OF_DAY || is_checked[minutes])
            continue;
        is_checked[minutes] = true;

        int64_t next_ms = check_time_of_day(engine, dag, minutes, from_ms, now_ms);

        due_ms = MIN(due_ms, next_ms);
    }
    return due_ms;
}

static int64_t check_own_run(Run *run, int64_t now_ms)
{
    const SharedDag *current = engine_find_dag(run->engine, run->dag->name);
    const Dag *dag = current ? current->dag : run->dag;
    RunStart open = cron_latest(dag->schedule, dag->timezone, now_ms);
    bool is_open = run->record.start.scheduled_ms >= open.scheduled_ms;

    if (!run->is_active || night_is_over(run->night))
        return NEVER_MS;
    return check_run(run->engine, dag, &run->record, is_open ? 0 : now_ms - KNOWN_LATE_MS, now_ms);
}

static void act(void *context, int64_t now_ms)
{
    DeadlineAlerts *self = context;
    Engine *engine = self->engine;
    Run *run;

    if (now_ms < self->due_ms)
        return;
    self->due_ms = NEVER_MS;
    for (size_t i = 0; engine->is_service && i < engine->dag_count; i++) {
        int64_t next_ms = check_schedule(engine, engine->dags[i]->dag, now_ms);

        self->due_ms = MIN(self->due_ms, next_ms);
    }
    TAILQ_FOREACH (run, &engine->runs, siblings) {
        int64_t next_ms = check_own_run(run, now_ms);

        self->due_ms = MIN(self->due_ms, next_ms);
    }
}

static int64_t wake_ms(void *context)
{
    return ((const DeadlineAlerts *)context)->due_ms;
}

const Observer deadline_alerts_observer = {
    .open = open_observer,
    .close = free,
    .dag_loaded = on_dag_loaded,
    .run_opened = on_run_opened,
    .act = act,
    .wake_ms = wake_ms,
};
