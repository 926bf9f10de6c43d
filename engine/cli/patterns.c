#include "engine/cli/patterns.h"

#include "base/document.h"
#include "engine/dag/frozen.h"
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

static json_t *recorded_listings(const Invocation *call, const Selection *selection)
{
    SCOPED(state_release) State *state = NULL;
    json_t *listings = NULL;
    RunRecord run;
    Error no_history;

    if (state_open(call->home, STATE_READ, &state, &no_history) &&
        runs_find(state, selection->dag->name, selection->run.id, &run))
        listings = runs_listings(state, run.id);
    return listings ? listings : json_object();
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

bool patterns_expand(Invocation *call, Selection *selection, Error *err)
{
    const Dag *dag = selection->dag;
    Dag *expanded = NULL;

    if (names_plain_tables(call, dag))
        return true;

    SCOPED(document_release) json_t *listings = recorded_listings(call, selection);
    for (const DagTable *table = dag->tables; table < dag->tables + dag->table_count; table++) {
        if (dag_table_is_pattern(table) && !json_object_get(listings, table->name) &&
            !ask_source(call, selection, table, listings, err))
            return false;
    }
    if (json_object_size(listings) == 0)
        return true;
    if (!dag_expand(dag, listings, &expanded, err))
        return false;
    dag_release(&selection->dag);
    selection->dag = expanded;
    return true;
}
