/* From settings to the fields that the scheduler reads. */
#include "base/document.h"
#include "engine/dag/graph/builder.h"
#include "nightjar/connector.h"

enum {
    DEFAULT_RETRIES = 2,
    DEFAULT_RETRY_DELAY_MS = 30 * SECOND_MS,
    DEFAULT_STALL_TIMEOUT_MS = 30 * MINUTE_MS, /* For the steps that move data. */
};

const json_t *connection_at(const Dag *dag, const json_t *settings, const char *path)
{
    return json_object_get(json_object_get(dag->settings, "connections"),
                           document_text(settings, path, NULL));
}

int time_of_day_at(const json_t *settings, const char *path)
{
    const char *text = document_text(settings, path, NULL);
    int minutes;
    Error err;

    return text && units_parse_time_of_day(text, &minutes, &err) ? minutes : NO_TIME_OF_DAY;
}

static int64_t rate_of(const json_t *settings)
{
    int64_t rate;
    Error err;

    return units_parse_rate(document_text(settings, "rate", "0"), &rate, &err) ? rate : 0;
}

static DagLink read_link(Arena *arena, const char *name, const json_t *settings)
{
    const json_t *list = json_object_get(settings, "windows");
    LinkWindow *windows = arena_new(arena, json_array_size(list), sizeof(LinkWindow));
    json_t *window;
    size_t i;

    json_array_foreach (list, i, window)
        windows[i] = (LinkWindow){time_of_day_at(window, "from"), time_of_day_at(window, "to"),
                                  rate_of(window)};
    return (DagLink){name, rate_of(settings), windows, json_array_size(list)};
}

static void read_pools_and_links(Dag *dag)
{
    json_t *pool_sizes = json_object_get(dag->settings, "pools");
    json_t *link_settings = json_object_get(dag->settings, "links");
    DagPool *pools = arena_new(&dag->arena, json_object_size(pool_sizes), sizeof(DagPool));
    DagLink *links = arena_new(&dag->arena, json_object_size(link_settings), sizeof(DagLink));
    const char *name;
    json_t *value;

    json_object_foreach (pool_sizes, name, value) {
        name_index_add(&dag->storage->pool_names, name, dag->pool_count);
        pools[dag->pool_count++] = (DagPool){name, (int)json_integer_value(value)};
    }
    json_object_foreach (link_settings, name, value)
        links[dag->link_count++] = read_link(&dag->arena, name, value);
    dag->pools = pools;
    dag->links = links;
}

void build_top_level(Dag *dag)
{
    const char *schedule = document_text(dag->settings, "schedule", NULL);
    Cron *cron = arena_new(&dag->arena, 1, sizeof(Cron));
    Error err;

    dag->name = document_text(dag->settings, "name", "");
    dag->timezone = document_text(dag->settings, "timezone", "UTC");
    dag->schedule = schedule && cron_parse(schedule, cron, &err) ? cron : NULL;
    dag->deadline_minutes = time_of_day_at(dag->settings, "deadline");
    read_pools_and_links(dag);
}

/* The blocks that may say how a task runs, nearest first; any may be NULL. */
typedef struct {
    const json_t *blocks[3];
} Layers;

static const json_t *layer_with(const Layers *layers, const char *key)
{
    for (size_t i = 0; i < COUNT_OF(layers->blocks); i++) {
        if (json_object_get(layers->blocks[i], key))
            return layers->blocks[i];
    }
    return NULL;
}

static const char *text_in(const Layers *layers, const char *key)
{
    return document_text(layer_with(layers, key), key, NULL);
}

static int64_t duration_in(const Layers *layers, const char *key, int64_t fallback)
{
    return document_duration_ms(layer_with(layers, key), key, fallback);
}

/* A free task's settings are not kept, so the Dag holds on to this part of them. */
static const json_t *executor_in(Dag *dag, const Layers *layers)
{
    json_t *executor = json_object_get(layer_with(layers, "executor"), "executor");
    json_t *kept = dag->storage->executors;

    if (!json_is_object(executor))
        return NULL;
    if (!json_equal(executor, json_array_get(kept, json_array_size(kept) - 1)))
        json_array_append(kept, executor);
    return json_array_get(kept, json_array_size(kept) - 1);
}

static void read_running(Dag *dag, const Layers *layers, const json_t *connection, DagTask *task)
{
    const char *pool = text_in(layers, "pool");
    bool moves_data = task->kind == TASK_KIND_STEP && task->step <= STEP_STAGE;
    size_t at;

    task->retries =
        (int)document_integer(layer_with(layers, "retries"), "retries", DEFAULT_RETRIES);
    task->priority = (int)document_integer(layer_with(layers, "priority"), "priority", 0);
    task->retry_delay_ms = duration_in(layers, "retry_delay", DEFAULT_RETRY_DELAY_MS);
    task->timeout_ms = duration_in(layers, "timeout", 0);
    task->stall_timeout_ms =
        duration_in(layers, "stall_timeout", moves_data ? DEFAULT_STALL_TIMEOUT_MS : 0);
    task->owner = arena_copy(&dag->arena, text_in(layers, "owner"));
    task->runbook = arena_copy(&dag->arena, text_in(layers, "runbook"));
    task->executor = executor_in(dag, layers);
    if (!pool)
        pool = document_text(connection, "pool", NULL);
    if (pool && name_index_find(&dag->storage->pool_names, pool, &at))
        task->pool = &dag->pools[at];
}

static void add_link(const Dag *dag, const json_t *connection, DagTask *task)
{
    const DagLink *link = dag_find_link(dag, document_text(connection, "link", NULL));

    if (link != task->links[0])
        task->links[task->links[0] ? 1 : 0] = link;
}

void build_step(Dag *dag, const json_t *table, Step step, DagTask *task)
{
    const char *path = step == STEP_EXTRACT    ? "extract.from"
                       : step == STEP_TRANSFER ? "transfer.to"
                                               : "publish.to";
    const json_t *connection = connection_at(dag, table, path);
    const Connector *connector = connector_of(document_text(connection, "url", NULL));
    Layers layers = {{json_object_get(table, step_name(step)), table, dag->settings}};

    task->kind = TASK_KIND_STEP;
    task->step = step;
    task->fingerprint = fingerprint_step(dag, table, step);
    read_running(dag, &layers, connection, task);

    /* The parts pass through this host once more, unless the warehouse fetches them itself. */
    bool relays_parts = step == STEP_STAGE && !connector_fetches_parts(connector);
    if (step <= STEP_TRANSFER || relays_parts)
        add_link(dag, connection, task);
    if (relays_parts)
        add_link(dag, connection_at(dag, table, "transfer.to"), task);
}

void build_free_task(Dag *dag, const json_t *settings, DagTask *task)
{
    const char *sql = document_text(settings, "sql", NULL);

    task->kind = sql ? TASK_KIND_SQL : TASK_KIND_COMMAND;
    task->script = arena_copy(&dag->arena, document_text(settings, "run", sql));
    task->connection = arena_copy(&dag->arena, document_text(settings, "connection", NULL));
    task->fingerprint = fingerprint_free_task(dag, settings);
    read_running(dag, &(Layers){{settings, dag->settings}},
                 connection_at(dag, settings, "connection"), task);
}
