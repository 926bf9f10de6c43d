#include "engine/run/requests/target.h"

#include "base/text.h"

static bool refuse(const Dag *dag, const char *name, Error *err)
{
    Nearest nearest = {.word = name};

    for (size_t i = 0; i < dag->table_count; i++)
        nearest_offer(&nearest, dag->tables[i].name);
    for (size_t i = 0; i < dag->task_count; i++)
        nearest_offer(&nearest, dag->tasks[i].id);
    if (nearest.best)
        return error_set(err, ERROR_CONFIG, "%s has no table or task '%s'; did you mean '%s'?",
                         dag->name, name, nearest.best);
    return error_set(err, ERROR_CONFIG, "%s has no table or task '%s'", dag->name, name);
}

bool target_find(const Dag *dag, const char *name, Target *out, Error *err)
{
    const DagTable *table = dag_find_table(dag, name);
    const DagTask *task = dag_find_task(dag, name);

    if (table)
        *out = (Target){table, table->first_task, STEP_COUNT};
    else if (task)
        *out = (Target){task->table, (size_t)(task - dag->tasks), 1};
    return table || task || refuse(dag, name, err);
}

bool targets_check(const Dag *dag, const json_t *names, Error *err)
{
    size_t position;
    json_t *name;

    json_array_foreach (names, position, name) {
        if (!target_find(dag, json_string_value(name), &(Target){0}, err))
            return false;
    }
    return true;
}

Target target_at(const Dag *dag, const json_t *names, size_t position)
{
    Target target = {0};

    target_find(dag, json_string_value(json_array_get(names, position)), &target, &(Error){0});
    return target;
}
