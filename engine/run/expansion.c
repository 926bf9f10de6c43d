#include "engine/run/expansion.h"

#include "base/document.h"
#include "engine/dag/frozen.h"
#include "engine/run/run_graph.h"

bool expansion_is_task(const DagTask *task)
{
    return task->table && dag_table_is_pattern(task->table);
}

static bool is_new(const Dag *before, const DagTable *table)
{
    const DagTable *known = dag_find_table(before, table->name);

    return !known || (dag_table_is_pattern(known) && !dag_table_is_pattern(table));
}

/* Whoever asked for a pattern alone asked for the tables that it stands for. */
static void widen_scope(Run *run, const Dag *expanded)
{
    for (size_t i = 0; run->scope.only && i < expanded->table_count; i++) {
        if (is_new(run->dag, &expanded->tables[i]))
            json_array_append_new(run->scope.only, json_string(expanded->tables[i].name));
    }
}

static void copy_waivers_to_new_tables(Run *run, const Dag *before, const json_t *accepted)
{
    for (size_t i = 0; i < run->dag->table_count; i++) {
        if (!is_new(before, &run->dag->tables[i]))
            continue;
        json_decref(run->tables[i].accepted);
        run->tables[i].accepted = json_deep_copy(accepted);
        run_save_table(run, &run->dag->tables[i]);
    }
}

bool expansion_apply(Run *run, const DagTable *pattern, json_t *tables, Error *err)
{
    SCOPED(document_release) json_t *listings = runs_listings(run->engine->state, run->record.id);
    SCOPED(document_release) json_t *accepted = json_incref(run_table(run, pattern)->accepted);
    SCOPED(shared_dag_release) SharedDag *before = shared_dag_use(run->graph);
    Dag *expanded = NULL;

    if (!listings)
        listings = json_object();
    json_object_set(listings, pattern->name, tables);
    if (!dag_expand(run->dag, listings, &expanded, err))
        return false;

    SCOPED(shared_dag_release) SharedDag *graph = shared_dag_new(&expanded);

    /* One of the new tables may have the pattern's name, and so its records. */
    run_reset(run, run_step(pattern, STEP_EXTRACT));
    runs_set_listings(run->engine->state, run->record.id, listings);
    widen_scope(run, graph->dag);
    run_change_graph(run, graph);
    copy_waivers_to_new_tables(run, before->dag, accepted);
    return true;
}

bool expansion_repeat(State *state, int64_t run_id, SharedDag *dag, SharedDag **out, Error *err)
{
    SCOPED(document_release) json_t *listings = runs_listings(state, run_id);
    Dag *expanded = NULL;

    if (listings && !dag_expand(dag->dag, listings, &expanded, err))
        return false;
    *out = expanded ? shared_dag_new(&expanded) : shared_dag_use(dag);
    return true;
}

bool expansion_has_happened(const Run *run)
{
    SCOPED(document_release) json_t *listings = runs_listings(run->engine->state, run->record.id);

    return listings != NULL;
}
