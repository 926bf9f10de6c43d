/* A round cleans the landing stores and warehouses, a run at a time, and then sweeps the home. */
#include "engine/retention/cleanup.h"

#include "base/crash_point.h"
#include "base/document.h"
#include "base/log.h"
#include "engine/dag/frozen.h"
#include "engine/retention/scan.h"
#include "engine/run/background/background_action.h"
#include "engine/run/background/dag_timer.h"
#include "engine/run/core/run.h"

enum { CLEAN_TIMEOUT_MS = 10 * MINUTE_MS, SWEEP_TIMEOUT_MS = HOUR_MS };

/* What falls due at about the same time goes in one round. */
enum { SHORTEST_INTERVAL_MS = 2 * SECOND_MS, LONGEST_INTERVAL_MS = HOUR_MS };
enum { AFTER_PUBLISH_MS = MINUTE_MS };

static void hear_sweep(void *context, const AttemptResult *result)
{
    Round *round = context;

    round->is_under_way = false;
    if (result->outcome != OUTCOME_SUCCESS)
        log_warning("%s: retention will try again: %s", round->dag, result->error.message);
}

static void sweep(Round *round, Survey *survey)
{
    SCOPED(document_release) json_t *paths = survey_clear_home(survey);
    SCOPED(document_release) json_t *arguments = json_pack("{sO}", "paths", paths);
    int64_t next_ms = MAX(survey->next_ms, survey->now_ms + SHORTEST_INTERVAL_MS);

    if (round->engine->is_service)
        round->due_ms = MIN(round->due_ms, MIN(next_ms, survey->now_ms + LONGEST_INTERVAL_MS));
    round->is_under_way = json_array_size(paths) > 0;
    if (round->is_under_way)
        chore_start(round->engine,
                    &(Errand){.action = "sweep", .dag = survey->dag, .arguments = arguments},
                    SWEEP_TIMEOUT_MS, hear_sweep, round);
}

/* The round's subjects are the loads, {name, load_id}, and its note is their run. */
static void hear_cleaning(void *context, const AttemptResult *result)
{
    Round *round = context;
    const SharedDag *current = engine_find_dag(round->engine, round->dag);
    SCOPED(survey_release) Survey survey = {0};
    size_t position;
    json_t *load;

    round->is_under_way = false;
    if (result->outcome == OUTCOME_SUCCESS) {
        crash_point("retention.after_clean");
        json_array_foreach (round->subjects, position, load)
            retention_set_cleaned(round->engine->state, round->note,
                                  document_text(load, "name", ""),
                                  document_text(load, "load_id", ""));
        round->due_ms = 0;
        return;
    }
    log_warning("%s: retention will try again: %s", round->dag, result->error.message);
    if (current) {
        survey_open(&survey, round->engine, current->dag, clock_now_ms());
        sweep(round, &survey);
    }
}

/* With the run's own graph, which says where its loads went. */
static bool start_cleaning(Round *round, const Dag *current)
{
    State *state = round->engine->state;
    SCOPED(document_release) json_t *arguments = json_pack("{s[]}", "loads");
    SCOPED(dag_release) Dag *frozen = NULL;
    RunRecord run;
    size_t position;
    json_t *load;

    if (!runs_get(state, round->note, &run) ||
        !graphs_thaw(state, run.graph_id, &frozen, &(Error){0}))
        return false;
    dag_take_secrets(frozen, current);
    json_array_foreach (round->subjects, position, load) {
        const DagTable *table = dag_find_table(frozen, document_text(load, "name", ""));

        if (table)
            json_array_append_new(document_get(arguments, "loads"),
                                  json_pack("{so sO}", "table",
                                            dag_table_settings(table, &run.start), "load_id",
                                            document_get(load, "load_id")));
    }
    round->is_under_way = true;
    chore_start(
        round->engine,
        &(Errand){.action = "clean", .dag = frozen, .run = &run.start, .arguments = arguments},
        CLEAN_TIMEOUT_MS, hear_cleaning, round);
    return true;
}

/* Picks the loads that are due in the newest run that has any. */
static bool choose_loads(Round *round, Survey *survey)
{
    json_decref(round->subjects);
    round->subjects = json_array();
    round->note = 0;
    for (const StoredLoad *load = survey->loads; load < survey->loads + survey->load_count;
         load++) {
        if ((round->note && load->run_id != round->note) || !survey_wants_cleaned(survey, load))
            continue;
        round->note = load->run_id;
        json_array_append_new(round->subjects,
                              json_pack("{ss ss}", "name", load->table, "load_id", load->id));
    }
    return round->note != 0;
}

static void visit(Round *round, const Dag *dag, int64_t now_ms)
{
    SCOPED(survey_release) Survey survey = {0};

    survey_open(&survey, round->engine, dag, now_ms);
    if (!choose_loads(round, &survey) || !start_cleaning(round, dag))
        sweep(round, &survey);
}

static void hear_dag(void *context, const Dag *dag)
{
    Rounds *rounds = context;

    if (rounds->engine->is_service)
        rounds_call_for(rounds, dag->name, clock_now_ms() + SHORTEST_INTERVAL_MS);
}

/* With a short `spool`, the room is wanted for the same night's later extracts. */
static void hear_task(void *rounds, Run *run, size_t task)
{
    const DagTask *step = &run->dag->tasks[task];

    if (step->table && step->step == STEP_PUBLISH && run->tasks[task].state == TASK_SUCCESS)
        rounds_call_for(rounds, run->dag->name, clock_now_ms() + AFTER_PUBLISH_MS);
}

static void hear_end(void *rounds, Run *run)
{
    rounds_call_for(rounds, run->dag->name, 0);
}

/* So that `run` tidies up after a night that was over already, too. */
static void hear_run(void *rounds, Run *run)
{
    if (!run->engine->is_service && run->is_active && night_is_over(run->night))
        hear_end(rounds, run);
}

static void act(void *rounds, int64_t now_ms)
{
    rounds_make(rounds, visit, now_ms);
}

static bool is_busy(void *rounds)
{
    return rounds_wake_ms(rounds) == 0;
}

const Observer housekeeper = {
    .open = rounds_open,
    .close = rounds_close,
    .dag_loaded = hear_dag,
    .run_opened = hear_run,
    .task_changed = hear_task,
    .run_over = hear_end,
    .act = act,
    .wake_ms = rounds_wake_ms,
    .is_busy = is_busy,
};
