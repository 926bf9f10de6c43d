#include "engine/run/expansion.h"

#include "base/document.h"
#include "base/text.h"
#include "engine/dag/frozen.h"
#include "engine/dag/listing.h"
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

/* Whether it too is yet to be listed tonight, and so may find the same names. */
static bool is_rival(const Run *run, const DagTable *pattern, const DagTable *table)
{
    return table != pattern && dag_table_is_pattern(table) &&
           run->tasks[run_step(table, STEP_EXTRACT)].state != TASK_SKIPPED;
}

static json_t *last_listings(const Run *run)
{
    return runs_last_listings(run->engine->state, run->dag, run->record.start.scheduled_ms);
}

void expansion_add_arguments(json_t *arguments, const Run *run, const DagTable *pattern)
{
    SCOPED(document_release) json_t *last = last_listings(run);
    json_t *others = json_array();

    for (size_t i = 0; i < run->dag->table_count; i++) {
        if (is_rival(run, pattern, &run->dag->tables[i]))
            json_array_append_new(others,
                                  dag_table_settings(&run->dag->tables[i], &run->record.start));
    }
    json_object_update_new(arguments, json_pack("{so sO*}", "others", others, "last",
                                                json_object_get(last, pattern->name)));
}

/* A rival whose source could not be asked is taken to hold what it held last time. */
static bool choose_names(const Run *run, const DagTable *pattern, const json_t *named,
                         const AttemptResult *result, Error *err)
{
    SCOPED(document_release) json_t *last = last_listings(run);
    SCOPED(document_release) json_t *found = json_object();
    const json_t *others = document_get(result->output, "others");

    for (size_t i = 0; i < run->dag->table_count; i++) {
        const char *name = run->dag->tables[i].name;
        json_t *listing = json_object_get(others, name);

        if (is_rival(run, pattern, &run->dag->tables[i]))
            json_object_set(found, name, listing ? listing : json_object_get(last, name));
    }
    return listing_choose_names(&(Listings){run->dag, named, found, last}, pattern,
                                document_get(result->output, "tables"), result->warnings, err);
}

/* The pattern's own record is gone, so the first of its tables shows them. */
static void keep_warnings(Run *run, const char *entry, json_t *warnings)
{
    const DagTable *first = run->dag->tables;

    if (json_array_size(warnings) == 0)
        return;
    for (size_t i = run->dag->table_count; i-- > 0;) {
        if (text_equal(run->dag->tables[i].parsed->expanded_from, entry))
            first = &run->dag->tables[i];
    }

    json_t *kept = run_table(run, first)->warnings;

    json_array_extend(warnings, json_object_get(kept, WARNINGS_OF_EXPANSION));
    json_object_set(kept, WARNINGS_OF_EXPANSION, warnings);
    run_save_table(run, first);
}

bool expansion_apply(Run *run, const DagTable *pattern, const AttemptResult *result, Error *err)
{
    SCOPED(document_release) json_t *listings = runs_listings(run->engine->state, run->record.id);
    SCOPED(document_release) json_t *accepted = json_incref(run_table(run, pattern)->accepted);
    SCOPED(shared_dag_release) SharedDag *before = shared_dag_use(run->graph);
    Dag *expanded = NULL;

    if (!listings)
        listings = json_object();
    if (!choose_names(run, pattern, listings, result, err))
        return false;
    json_object_set(listings, pattern->name, document_get(result->output, "tables"));
    if (!dag_expand(run->dag, listings, &expanded, err))
        return false;

    SCOPED(shared_dag_release) SharedDag *graph = shared_dag_new(&expanded);

    /* One of the new tables may have the pattern's name, and so its records. */
    run_reset(run, run_step(pattern, STEP_EXTRACT));
    runs_set_listings(run->engine->state, run->record.id, listings);
    widen_scope(run, graph->dag);
    run_change_graph(run, graph);
    copy_waivers_to_new_tables(run, before->dag, accepted);
    keep_warnings(run, pattern->name, result->warnings);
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
