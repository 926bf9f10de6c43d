#include "engine/observers/audit_delivery.h"

#include <unistd.h>

#include <stdlib.h>

#include "base/crash_point.h"
#include "base/document.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/dag/frozen.h"
#include "engine/run/background/background_action.h"
#include "engine/run/core/run.h"
#include "engine/state/audits.h"
#include "engine/state/ownership.h"

enum { DELIVERY_TIMEOUT_MS = 5 * MINUTE_MS };
enum { FIRST_DELAY_MS = 15 * SECOND_MS, LONGEST_DELAY_MS = HOUR_MS };

/* It goes through the outbox in passes, one run's rows at a time. */
typedef struct {
    Engine *engine;
    bool has_news; /* Rows may have come since the pass began. */
    bool is_in_pass;
    bool is_delivering;
    int64_t run_id; /* The last that this pass has reached. */
    int64_t last_row_id;
    int64_t delay_ms;
    int64_t again_ms; /* When to try what failed. */
} Auditor;

static void *open_auditor(Engine *engine)
{
    Auditor *self = memory_new(1, sizeof(Auditor));

    *self = (Auditor){.engine = engine, .delay_ms = FIRST_DELAY_MS, .again_ms = NEVER_MS};
    return self;
}

static void hear_dag(void *context, const Dag *dag)
{
    Auditor *self = context;

    (void)dag;
    self->has_news = true;
}

static void hear_task(void *context, Run *run, size_t task)
{
    Auditor *self = context;
    State *state = self->engine->state;
    const DagTask *step = &run->dag->tasks[task];
    const TaskRecord *record = &run->tasks[task];

    if (!step->table || dag_table_is_pattern(step->table))
        return;

    const char *table = step->table->name;
    bool is_publish = step->step == STEP_PUBLISH;

    if (record->state == TASK_FAILED) {
        SCOPED(memory_release)
        char *note = memory_printf("%s: %s", step_name(step->step), record->error);

        audits_add(state, run->record.id, table, "failed", note,
                   run_table(run, step->table)->load_id);
        self->has_news = true;
    } else if (is_publish && record->state == TASK_SKIPPED) {
        audits_add(state, run->record.id, table, "skipped", record->reason, NULL);
        self->has_news = true;
    } else if (is_publish && record->state == TASK_RUNNING) {
        audits_withdraw(state, run->record.id, table);
    }
}

static void hear_delivery(void *context, const AttemptResult *result)
{
    Auditor *self = context;

    self->is_delivering = false;
    if (result->outcome == OUTCOME_SUCCESS) {
        crash_point("audit.after_delivery");
        audits_delivered(self->engine->state, self->run_id, self->last_row_id);
        return;
    }
    log_warning("load_audit lacks a skip or a failure, which is kept for later: %s",
                result->error.message);
    if (self->again_ms == NEVER_MS) {
        self->again_ms = clock_now_ms() + self->delay_ms;
        self->delay_ms = MIN(self->delay_ms * 2, LONGEST_DELAY_MS);
    }
}

static bool has_all_tables(const Dag *dag, const json_t *rows)
{
    size_t position;
    json_t *row;

    json_array_foreach (rows, position, row) {
        if (!dag_find_table(dag, document_text(row, "table", "")))
            return false;
    }
    return true;
}

/* Puts each table's settings in place of its name. A table that has left the run is left out. */
static json_t *arguments_for(const Dag *dag, const RunStart *start, const json_t *rows)
{
    json_t *filled = json_array();
    size_t position;
    json_t *row;

    json_array_foreach (rows, position, row) {
        const DagTable *table = dag_find_table(dag, document_text(row, "table", ""));

        if (!table)
            continue;
        json_object_set_new(row, "table", dag_table_settings(table, start));
        json_array_append(filled, row);
    }
    return json_pack("{so si}", "rows", filled, "engine", (int)getpid());
}

/* The file as it reads now comes first, since a failure is often mended there. */
static void deliver(Auditor *self, const Dag *current)
{
    State *state = self->engine->state;
    SCOPED(document_release) json_t *rows = audits_of_run(state, self->run_id);
    SCOPED(dag_release) Dag *frozen = NULL;
    RunRecord run;

    if (!runs_get(state, self->run_id, &run))
        return;
    if (!has_all_tables(current, rows) && graphs_thaw(state, run.graph_id, &frozen, &(Error){0}))
        dag_take_secrets(frozen, current);

    const Dag *dag = frozen ? frozen : current;
    SCOPED(document_release) json_t *arguments = arguments_for(dag, &run.start, rows);
    Errand errand = {.action = "audit", .dag = dag, .run = &run.start, .arguments = arguments};

    self->last_row_id = document_integer(json_array_get(rows, json_array_size(rows) - 1), "id", 0);
    self->is_delivering = true;
    chore_start(self->engine, &errand, DELIVERY_TIMEOUT_MS, hear_delivery, self);
}

static void go_on_with_pass(Auditor *self)
{
    SCOPED(arena_release) Arena arena = {0};
    Engine *engine = self->engine;
    const char *name = NULL;

    self->run_id = audits_next_run(engine->state, &arena, self->run_id, &name);
    self->is_in_pass = self->run_id != 0;
    if (!self->is_in_pass) {
        if (self->again_ms == NEVER_MS)
            self->delay_ms = FIRST_DELAY_MS;
        return;
    }

    const SharedDag *current = engine_find_dag(engine, name);

    if (current &&
        (run_find(engine, self->run_id) || !ownership_is_held(engine->home, self->run_id)))
        deliver(self, current->dag);
}

static bool has_work(void *context)
{
    const Auditor *self = context;

    return self->has_news || self->is_in_pass;
}

static void act(void *context, int64_t now_ms)
{
    Auditor *self = context;

    if (now_ms >= self->again_ms) {
        self->again_ms = NEVER_MS;
        self->has_news = true;
    }
    while (!self->is_delivering && has_work(self)) {
        if (!self->is_in_pass)
            self->has_news = false;
        go_on_with_pass(self);
    }
}

static int64_t wake_ms(void *context)
{
    const Auditor *self = context;

    return !self->is_delivering && has_work(context) ? 0 : self->again_ms;
}

const Observer auditor = {
    .open = open_auditor,
    .close = free,
    .dag_loaded = hear_dag,
    .task_changed = hear_task,
    .act = act,
    .wake_ms = wake_ms,
    .is_busy = has_work,
};
