#include "engine/cli/patterns.h"

#include "base/document.h"
#include "engine/dag/frozen.h"
#include "engine/dag/listing.h"
#include "engine/process/action.h"
#include "engine/state/runs.h"

static bool names_plain_tables(const Invocation *call, const Dag *dag)
{
    for (size_t i = 1; i < call->operand_count; i++) {
        const DagTable *table = dag_find_table(dag, call->operands[i]);

        if (!table || table->group || dag_table_is_pattern(table))
            return false;
    }
    return call->operand_count > 1;
}

/* Gives new objects. */
static void read_history(const Invocation *call, const Selection *selection, json_t **named,
                         json_t **last)
{
    SCOPED(state_release) State *state = NULL;
    RunRecord run;
    Error no_history;

    if (state_open(call->home, STATE_READ, &state, &no_history)) {
        *last = runs_last_listings(state, selection->dag, selection->run.scheduled_ms);
        if (runs_find(state, selection->dag->name, selection->run.id, &run))
            *named = runs_listings(state, run.id);
    }
    *named = *named ? *named : json_object();
}

static bool ask_source(const Invocation *call, const Selection *selection, const DagTable *pattern,
                       json_t *listings, Error *err)
{
    SCOPED(attempt_result_release) AttemptResult result = {0};
    Action action = {
        .name = "expand", .dag = selection->dag, .run = &selection->run, .table = pattern};

    if (!action_run(call->home, &action, &result, err))
        return error_prefix(err, "listing the tables of %s", pattern->name);
    json_object_set(listings, pattern->name, document_get(result.output, "tables"));
    return true;
}

static bool complete_listings(const Invocation *call, const Selection *selection, json_t *named,
                              const json_t *last, Error *err)
{
    SCOPED(document_release) json_t *found = json_object();
    const Dag *dag = selection->dag;
    const char *entry;
    json_t *listing;

    for (const DagTable *table = dag->tables; table < dag->tables + dag->table_count; table++) {
        if (dag_table_is_pattern(table) && !json_object_get(named, table->name) &&
            !ask_source(call, selection, table, found, err))
            return false;
    }
    json_object_foreach (found, entry, listing) {
        if (!listing_choose_names(&(Listings){dag, named, found, last}, dag_find_table(dag, entry),
                                  listing, NULL, err))
            return false;
        json_object_set(named, entry, listing);
    }
    return true;
}

bool patterns_expand(Invocation *call, Selection *selection, Error *err)
{
    const Dag *dag = selection->dag;
    Dag *expanded = NULL;

    if (names_plain_tables(call, dag))
        return true;

    SCOPED(document_release) json_t *listings = NULL;
    SCOPED(document_release) json_t *last = NULL;

    read_history(call, selection, &listings, &last);
    if (!complete_listings(call, selection, listings, last, err))
        return false;
    if (json_object_size(listings) == 0)
        return true;
    if (!dag_expand(dag, listings, &expanded, err))
        return false;
    dag_release(&selection->dag);
    selection->dag = expanded;
    return true;
}
