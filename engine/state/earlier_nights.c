#include "engine/state/earlier_nights.h"

#include "engine/state/rollbacks.h"

/* Far more than can have skips that are still on their way to load_audit. */
enum { MOST_NIGHTS_LISTED = 100 };

static const char *publish_task(const Dag *dag, const DagTable *table)
{
    return dag->tasks[table->first_task + STEP_PUBLISH].id;
}

size_t earlier_nights_unfinished(State *state, Arena *arena, const char *dag, const char *table,
                                 int64_t before_ms, UnfinishedNight **out)
{
    enum { ID, NAME, STATE, IS_ROLLED_BACK };
    const char *sql = "SELECT run.id, run.name, task.state, " LOAD_IS_ROLLED_BACK "  FROM run"
                      " CROSS JOIN task ON task.run_id = run.id AND task.name = ? || '.publish'"
                      "  LEFT JOIN run_table"
                      "    ON run_table.run_id = run.id AND run_table.name = task.table_name"
                      " WHERE run.dag = ? AND scheduled_ms < ?"
                      "   AND (task.state != 'skipped' OR " SKIP_IS_ROLLED_BACK ")"
                      " ORDER BY scheduled_ms DESC";
    SCOPED(rows_release)
    Rows rows =
        state_read(state, sql, SQL_VALUES(sql_text(table), sql_text(dag), sql_integer(before_ms)));
    TaskState publish;
    size_t count = 0;

    while (rows_next(&rows) && task_state_named(rows_text(&rows, STATE), &publish)) {
        if (publish == TASK_SUCCESS && !rows_integer(&rows, IS_ROLLED_BACK))
            break;
        *out = arena_extend(arena, *out, count, sizeof **out);
        (*out)[count++] = (UnfinishedNight){
            .run_id = rows_integer(&rows, ID),
            .run = arena_copy(arena, rows_text(&rows, NAME)),
            .publish = publish,
        };
    }
    return count;
}

bool earlier_nights_are_passed(State *state, int64_t run_id, const char *table)
{
    const char *sql = "SELECT count(*) FROM run CROSS JOIN attempt"
                      " WHERE run.id = ?1 AND attempt.run_id = run.id"
                      "   AND attempt.task = ?2 || '.publish' AND attempt.outcome = 'success'"
                      "   AND NOT EXISTS (SELECT 1 FROM request"
                      "                    WHERE request.dag = run.dag AND request.run_id = run.id"
                      "                      AND verb IN ('rollback', 'replace')"
                      "                      AND asked_ms >= attempt.started_ms)";

    return state_read_integer(state, sql, SQL_VALUES(sql_integer(run_id), sql_text(table))) > 0;
}

json_t *earlier_nights_list(State *state, const Dag *dag, const DagTable *table, int64_t before_ms)
{
    const char *sql = "SELECT run.name, coalesce(task.state, '')"
                      "  FROM run LEFT JOIN task ON run_id = run.id AND task.name = ?"
                      " WHERE dag = ? AND scheduled_ms < ?"
                      " ORDER BY scheduled_ms DESC LIMIT ?";
    SCOPED(rows_release)
    Rows rows = state_read(state, sql,
                           SQL_VALUES(sql_text(publish_task(dag, table)), sql_text(dag->name),
                                      sql_integer(before_ms), sql_integer(MOST_NIGHTS_LISTED)));
    json_t *nights = json_object();

    while (rows_next(&rows))
        json_object_set_new(nights, rows_text(&rows, 0), json_string(rows_text(&rows, 1)));
    return nights;
}
