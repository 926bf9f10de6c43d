#include "engine/state/earlier_nights.h"

bool earlier_nights_find_unfinished(State *state, Arena *arena, const Dag *dag,
                                    const DagTable *table, int64_t before_ms, UnfinishedNight *out)
{
    enum { ID, NAME, STATE };
    const char *sql = "SELECT run.id, run.name, task.state"
                      "  FROM run CROSS JOIN task ON run_id = run.id AND task.name = ?"
                      " WHERE dag = ? AND scheduled_ms < ? AND task.state != 'skipped'"
                      " ORDER BY scheduled_ms DESC";
    const char *publish = dag->tasks[table->first_task + STEP_PUBLISH].id;
    SCOPED(rows_release)
    Rows rows = state_read(
        state, sql, SQL_VALUES(sql_text(publish), sql_text(dag->name), sql_integer(before_ms)));

    if (!rows_next(&rows) || !task_state_named(rows_text(&rows, STATE), &out->publish))
        return false;
    out->run_id = rows_integer(&rows, ID);
    out->run = arena_copy(arena, rows_text(&rows, NAME));
    return out->publish != TASK_SUCCESS;
}
