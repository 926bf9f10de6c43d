#include "engine/run/namesake.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/document.h"
#include "base/text.h"
#include "engine/run/expansion.h"
#include "engine/state/runs.h"

#define SQLITE_SCHEME "sqlite:"

/* A SQLite file's path starts at the DAG's folder, and the file need not exist yet. */
static const char *warehouse_of(Arena *arena, const Dag *dag, const DagTable *table)
{
    const char *url = document_text(dag_find_connection(dag, table->parsed->publish.to), "url", "");
    char folder[PATH_MAX];

    if (!text_starts_with(url, SQLITE_SCHEME))
        return url;

    const char *written = url + strlen(SQLITE_SCHEME);

    if (text_starts_with(written, "//"))
        written += strlen("//");
    if (text_starts_with(written, "${"))
        return url;

    const char *path = path_resolve(arena, dag->folder, written);

    return realpath(path_folder(arena, path), folder) ? path_resolve(arena, folder, path_name(path))
                                                      : path;
}

static bool have_one_target(const Dag *dag, const DagTable *table, const Dag *other,
                            const DagTable *twin)
{
    SCOPED(arena_release) Arena arena = {0};

    return text_equal(table->parsed->publish.table.text, twin->parsed->publish.table.text) &&
           text_equal(warehouse_of(&arena, dag, table), warehouse_of(&arena, other, twin));
}

static bool targets_agree(const Dag *dag, const Dag *other, bool is_same_night)
{
    size_t shared = 0;

    for (const DagTable *table = dag->tables; table < dag->tables + dag->table_count; table++) {
        const DagTable *twin = dag_find_table(other, table->name);

        if (twin && !have_one_target(dag, table, other, twin))
            return false;
        shared += twin != NULL;
    }
    if (shared == dag->table_count && shared == other->table_count)
        return true;
    return shared > 0 && !is_same_night;
}

bool namesake_check(State *state, SharedDag *dag, const char *night, Error *err)
{
    SCOPED(arena_release) Arena arena = {0};
    SCOPED(dag_release) Dag *other = NULL;
    SCOPED(shared_dag_release) SharedDag *expanded = NULL;
    const char *name = dag->dag->name;
    RunRecord run;
    Error ignored;
    bool is_same_night = night && runs_find(state, name, night, &run);

    if (!is_same_night && !runs_find_latest(state, name, &run))
        return true;

    const char *file = runs_file(state, &arena, run.id);

    if (!file || text_equal(file, dag->dag->file) || !file_exists(file) ||
        !graphs_thaw(state, run.graph_id, &other, &ignored))
        return true;
    if (expansion_repeat(state, run.id, dag, &expanded, &ignored) &&
        targets_agree(expanded->dag, other, is_same_night))
        return true;
    return error_set(err, ERROR_CONFIG,
                     "%s and %s are both named %s but have different targets, and this home holds "
                     "the runs of the second; give one of them another `name` or another --home, "
                     "or remove the second if the first replaces it",
                     dag->dag->file, file, name);
}
