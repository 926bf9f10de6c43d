/* A round's note is the id of the run whose files are being looked at. */
#include <string.h>

#include "base/document.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/alerts/observers.h"
#include "engine/alerts/raise.h"
#include "engine/run/background/background_action.h"
#include "engine/run/background/dag_timer.h"
#include "engine/state/published.h"
#include "engine/state/requests.h"

/* Corrections mostly follow soon, so looks grow rarer as the publication grows older. */
enum { SHORTEST_INTERVAL_MS = 20 * SECOND_MS, LONGEST_INTERVAL_MS = 15 * MINUTE_MS };
enum { AGE_PER_INTERVAL = 5 };
enum { LOOK_TIMEOUT_MS = HOUR_MS };

/* A look and its answer each begin with one, since a run may change between them. */
typedef struct {
    Engine *engine;
    Occasion occasion;
    RunRecord run;
    PublishedLoad *loads;
    size_t load_count;
    Arena arena;
} Look;

static bool open_look(Look *look, Engine *engine, const Dag *dag, int64_t run_id)
{
    if (!runs_get(engine->state, run_id, &look->run))
        return false;
    look->engine = engine;
    look->occasion = (Occasion){engine->home, dag, look->run.start};
    look->load_count = published_loads(engine->state, &look->arena, run_id, &look->loads);
    return true;
}

static void release_look(Look *look)
{
    arena_release(&look->arena);
}

static Mark mark_of(const Look *look, const PublishedLoad *load)
{
    return alert_mark(&look->occasion, "resent", load->table, load->load_id);
}

/* Under a name without a date, the next night's file will arrive too. Half way to that night, a
 * change is more likely that file than a correction. */
static int64_t watch_ends_ms(const Look *look, const char *name, int64_t published_ms)
{
    const Dag *dag = look->occasion.dag;

    if (strstr(name, "{{"))
        return NEVER_MS;

    int64_t next_ms =
        dag->schedule
            ? cron_next(dag->schedule, dag->timezone, look->run.start.scheduled_ms).scheduled_ms
            : published_ms + DAY_MS;

    return published_ms + (next_ms - published_ms) / 2;
}

/* NULL unless it is a table of files that is still worth a look. */
static const DagTable *watched_table(const Look *look, const PublishedLoad *load, int64_t now_ms)
{
    const Dag *dag = look->occasion.dag;
    const DagTable *table = dag_find_table(dag, load->table);

    if (!table || dag->tasks[table->first_task].fingerprint != load->fingerprint)
        return NULL;

    const char *file = document_text(table->settings, "extract.file", "");
    const char *match = document_text(table->settings, "extract.match", "");
    const char *name = strstr(match, "{{") || !*file ? match : file;

    if (!*name || now_ms >= watch_ends_ms(look, name, load->published_ms) ||
        marks_since_ms(look->engine->state, mark_of(look, load)))
        return NULL;
    return table;
}

/* As if a person had typed `retry`, so it is on the record. */
static void reload(Look *look, const DagTable *table, const char *reason)
{
    SCOPED(request_release)
    Request request = {
        .dag = look->occasion.dag->name,
        .run_id = look->run.id,
        .verb = "retry",
        .targets = json_pack("[s]", table->name),
        .who = "nightjar",
        .reason = reason,
    };

    requests_add(look->engine->state, &request);
    look->engine->was_rung = true;
}

static void answer_file(Look *look, const DagTable *table, const char *file, json_t *untold)
{
    const Dag *dag = look->occasion.dag;
    const DagTask *extract = &dag->tasks[table->first_task];
    const char *reason = arena_printf(&look->arena, "%s has changed since it was published", file);

    log_warning("%s %s: %s", dag->name, look->run.start.id, reason);

    /* A retry would take up the rest of a night that somebody has begun only in part. */
    if (text_equal(document_text(table->settings, "extract.resent", NULL), "reload") &&
        !look->run.is_partial)
        reload(look, table, reason);
    else
        json_array_append_new(untold,
                              json_pack("{s[s] ss ss? ss?}", "tasks", table->name, "error", reason,
                                        "owner", extract->owner, "runbook", extract->runbook));
}

static void tell(Look *look, json_t *causes)
{
    const char *subject = message_subject(&look->arena, &look->occasion, causes);
    size_t position;
    json_t *cause;

    json_array_foreach (causes, position, cause)
        message_add_retry(&look->occasion, cause);
    alert_raise(look->engine, &look->occasion, "resent",
                arena_printf(&look->arena, "%s re-sent after publishing", subject), causes);
}

static const char *resent_file(const json_t *resent, const PublishedLoad *load)
{
    size_t position;
    json_t *found;

    json_array_foreach (resent, position, found) {
        if (text_equal(document_text(found, "name", NULL), load->table))
            return document_text(found, "file", NULL);
    }
    return NULL;
}

static void hear_answer(void *context, const AttemptResult *result)
{
    Round *round = context;
    const SharedDag *current = engine_find_dag(round->engine, round->dag);
    const json_t *resent = document_get(result->output, "resent");
    SCOPED(document_release) json_t *untold = json_array();
    SCOPED(release_look) Look look = {0};

    round->is_under_way = false;
    if (result->outcome != OUTCOME_SUCCESS)
        log_warning("%s: cannot look for re-sent files: %s", round->dag, result->error.message);
    if (!current || !open_look(&look, round->engine, current->dag, round->note))
        return;
    for (const PublishedLoad *load = look.loads; load < look.loads + look.load_count; load++) {
        const DagTable *table = watched_table(&look, load, clock_now_ms());
        const char *file = resent_file(resent, load);

        if (table && file && marks_set(round->engine->state, mark_of(&look, load)))
            answer_file(&look, table, file, untold);
    }
    if (json_array_size(untold) > 0)
        tell(&look, untold);
}

static void look_at(Round *round, const Dag *dag, int64_t now_ms)
{
    SCOPED(document_release) json_t *arguments = json_pack("{s[]}", "tables");
    json_t *tables = document_get(arguments, "tables");
    SCOPED(release_look) Look look = {0};
    int64_t interval_ms = LONGEST_INTERVAL_MS;

    round->due_ms = now_ms + interval_ms; /* Another engine may publish meanwhile. */
    round->note = published_latest_run(round->engine->state, dag->name);
    if (!open_look(&look, round->engine, dag, round->note))
        return;
    for (const PublishedLoad *load = look.loads; load < look.loads + look.load_count; load++) {
        const DagTable *table = watched_table(&look, load, now_ms);

        if (!table)
            continue;
        json_array_append_new(tables, json_pack("{so ss}", "table",
                                                dag_table_settings(table, &look.run.start),
                                                "load_id", load->load_id));
        interval_ms = MIN(interval_ms, (now_ms - load->published_ms) / AGE_PER_INTERVAL);
    }
    if (json_array_size(tables) == 0)
        return;
    round->due_ms = now_ms + MAX(interval_ms, SHORTEST_INTERVAL_MS);
    round->is_under_way = true;
    chore_start(
        round->engine,
        &(Errand){.action = "resent", .dag = dag, .run = &look.run.start, .arguments = arguments},
        LOOK_TIMEOUT_MS, hear_answer, round);
}

static void hear_dag(void *context, const Dag *dag)
{
    Rounds *rounds = context;

    if (rounds->engine->is_service)
        rounds_hear_dag(rounds, dag);
}

static void hear_end(void *rounds, Run *run)
{
    if (run->engine->is_service)
        rounds_call_for(rounds, run->dag->name, clock_now_ms() + SHORTEST_INTERVAL_MS);
}

static void act(void *rounds, int64_t now_ms)
{
    rounds_make(rounds, look_at, now_ms);
}

const Observer lookout = {
    .open = rounds_open,
    .close = rounds_close,
    .dag_loaded = hear_dag,
    .run_over = hear_end,
    .act = act,
    .wake_ms = rounds_wake_ms,
};
