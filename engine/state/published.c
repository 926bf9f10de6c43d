#include "engine/state/published.h"

#include "engine/state/coming_runs.h"

int64_t published_latest_run(State *state, const char *dag)
{
    return state_read_integer(state,
                              "SELECT id FROM run"
                              " WHERE dag = ? AND EXISTS (SELECT 1 FROM task"
                              "   WHERE run_id = run.id AND step = 'publish' AND state = 'success')"
                              "   AND " RUN_MAY_BE_LATEST " ORDER BY scheduled_ms DESC",
                              SQL_VALUES(sql_text(dag)));
}

size_t published_loads(State *state, Arena *arena, int64_t run_id, PublishedLoad **out)
{
    enum { TABLE, LOAD, FINGERPRINT, PUBLISHED };
    const char *sql =
        "SELECT run_table.name, load_id, first.fingerprint, last.finished_ms"
        "  FROM run_table"
        "  JOIN task first ON first.run_id = ?1 AND first.name = run_table.name || '.extract'"
        "  JOIN task last ON last.run_id = ?1 AND last.name = run_table.name || '.publish'"
        " WHERE run_table.run_id = ?1 AND last.state = 'success' AND load_id IS NOT NULL";
    SCOPED(rows_release) Rows rows = state_read(state, sql, SQL_VALUES(sql_integer(run_id)));
    size_t count = 0;

    while (rows_next(&rows)) {
        *out = arena_extend(arena, *out, count, sizeof **out);
        (*out)[count++] = (PublishedLoad){
            .table = arena_copy(arena, rows_text(&rows, TABLE)),
            .load_id = arena_copy(arena, rows_text(&rows, LOAD)),
            .fingerprint = (uint64_t)rows_integer(&rows, FINGERPRINT),
            .published_ms = rows_integer(&rows, PUBLISHED),
        };
    }
    return count;
}
