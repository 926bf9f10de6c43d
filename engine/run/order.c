#include "engine/run/order.h"

#include "base/text.h"
#include "engine/state/earlier_nights.h"
#include "engine/state/ownership.h"

bool order_table_is_feed(const DagTable *table)
{
    const ModeTraits *mode = mode_traits(table->mode);

    return mode->is_feed && (table_reads_files(table->parsed) || mode->reads_changes);
}

/* These catch up by themselves on a night that failed, but one that is under way moves their base.
 */
static bool builds_on_last_load(const DagTable *table)
{
    return mode_traits(table->mode)->has_baseline || table->parsed->extract.cursor.is_set;
}

static bool waits_for_a_night(const TaskRecord *task)
{
    return task->state == TASK_WAITING && task->not_before_ms == NEVER_MS;
}

/* A NULL `reason` ends the wait. */
static void set_wait(Run *run, size_t task, const char *reason)
{
    const TaskRecord *record = &run->tasks[task];
    bool is_waiting = waits_for_a_night(record);

    if (!reason && is_waiting)
        night_requeue(run->night, task);
    if (!reason || (is_waiting && text_equal(record->reason, reason)))
        return;
    if (record->state != TASK_RUNNING && !task_state_is_final(record->state))
        run_wait(run, task, NEVER_MS, reason);
}

/* A run that only waits for a person does not hold up the next, unless it is paused. */
static bool is_under_way(const Run *run)
{
    if (!run->is_active || night_is_over(run->night))
        return false;
    return run->is_queued || run->is_paused || !night_is_stuck(run->night);
}

static const Run *run_ahead_of(const Run *run)
{
    const Run *other;

    if (run->dag->parsed.overlap == OVERLAP_ALLOW)
        return NULL;
    TAILQ_FOREACH (other, &run->engine->runs, siblings) {
        if (other->record.start.scheduled_ms < run->record.start.scheduled_ms &&
            text_equal(other->dag->name, run->dag->name) && is_under_way(other))
            return other;
    }
    return NULL;
}

static void set_queue_wait(Run *run, const char *reason)
{
    for (size_t task = 0; task < run->dag->task_count; task++) {
        const DagTask *described = &run->dag->tasks[task];

        if (!described->table || described->step == STEP_EXTRACT)
            set_wait(run, task, reason);
    }
}

static void review_queue(Run *run, bool is_stale)
{
    SCOPED(arena_release) Arena arena = {0};
    const Run *ahead = run_ahead_of(run);

    if (!ahead) {
        run->is_queued = false;
        run->engine->order_is_stale = true;
        set_queue_wait(run, NULL);
    } else if (is_stale) {
        set_queue_wait(run, arena_printf(&arena, "the run %s has not finished (overlap: wait)",
                                         ahead->record.start.id));
    }
}

/* Why the table must wait for an earlier night, or NULL. */
static const char *earlier_night_reason(Arena *arena, Run *run, const DagTable *table)
{
    Engine *engine = run->engine;
    UnfinishedNight night;

    if (!earlier_nights_find_unfinished(engine->state, arena, run->dag, table,
                                        run->record.start.scheduled_ms, &night))
        return NULL;

    bool is_ours = run_find(engine, night.run_id) != NULL;

    if (!task_state_is_final(night.publish) && ownership_is_held(engine->home, night.run_id)) {
        run->awaits_other_engine |= !is_ours;
        return arena_printf(arena, "the night %s must load %s first", night.run, table->name);
    }
    if (!order_table_is_feed(table))
        return NULL;
    return arena_printf(arena,
                        "the night %s has not loaded %s, and its changes come first: "
                        "`nightjar retry %s %s --date %s`, or `skip` it for that night",
                        night.run, table->name, run->dag->name, table->name, night.run);
}

static void review_tables(Run *run)
{
    SCOPED(arena_release) Arena arena = {0};

    run->awaits_other_engine = false;
    for (size_t i = 0; i < run->dag->table_count; i++) {
        const DagTable *table = &run->dag->tables[i];
        size_t extract = run_step(table, STEP_EXTRACT);
        TaskState state = run->tasks[extract].state;

        if (state != TASK_RUNNING && !task_state_is_final(state) &&
            (order_table_is_feed(table) || builds_on_last_load(table)))
            set_wait(run, extract, earlier_night_reason(&arena, run, table));
    }
}

void order_review(Engine *engine)
{
    bool is_stale = engine->order_is_stale;
    Run *run;

    engine->order_is_stale = false;
    TAILQ_FOREACH (run, &engine->runs, siblings) {
        bool was_queued = run->is_queued;

        if (run->is_active && was_queued)
            review_queue(run, is_stale);
        if (run->is_active && !run->is_queued && (is_stale || was_queued))
            review_tables(run);
    }
}

void order_warn_of_gap(const Run *run, const DagTable *table, json_t *warnings)
{
    const Dag *dag = run->dag;
    int64_t scheduled_ms = run->record.start.scheduled_ms;

    if (!dag->schedule || !order_table_is_feed(table))
        return;

    int64_t last_ms = runs_previous_start_ms(run->engine->state, dag->name, scheduled_ms);

    if (!last_ms)
        return;

    RunStart missed = cron_next(dag->schedule, dag->timezone, last_ms);
    RunStart previous = cron_latest(dag->schedule, dag->timezone, scheduled_ms - 1);

    if (missed.scheduled_ms < scheduled_ms && !text_equal(missed.id, run->record.start.id))
        json_array_append_new(
            warnings, json_sprintf("the nights from %s to %s never ran, so their changes are not "
                                   "in this table",
                                   missed.id, previous.id));
}
