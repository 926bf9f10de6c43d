#include "engine/state/rollbacks.h"

#include "base/clock.h"

bool rollbacks_include(State *state, int64_t run_id, const char *table)
{
    return state_read_integer(
        state, "SELECT " LOAD_IS_ROLLED_BACK " FROM run_table WHERE run_id = ? AND name = ?",
        SQL_VALUES(sql_integer(run_id), sql_text(table)));
}

bool rollbacks_undid_load(State *state, int64_t run_id, const char *load_id)
{
    const char *sql =
        "SELECT 1 FROM run CROSS JOIN request ON request.dag = run.dag AND request.run_id = run.id"
        " WHERE run.id = ? AND verb = 'rollback' AND instr(options, ?)";

    return state_read_integer(state, sql, SQL_VALUES(sql_integer(run_id), sql_text(load_id)));
}

bool rollbacks_follow_skip(State *state, int64_t run_id, const char *table)
{
    return state_read_integer(
        state, "SELECT " SKIP_IS_ROLLED_BACK " FROM run_table WHERE run_id = ? AND name = ?",
        SQL_VALUES(sql_integer(run_id), sql_text(table)));
}

json_t *rollbacks_list(State *state, int64_t run_id)
{
    const char *sql = "SELECT name FROM run_table WHERE run_id = ? AND " LOAD_IS_ROLLED_BACK;
    SCOPED(rows_release) Rows rows = state_read(state, sql, SQL_VALUES(sql_integer(run_id)));
    json_t *tables = json_object();

    while (rows_next(&rows))
        json_object_set_new(tables, rows_text(&rows, 0), json_true());
    return tables;
}

const char *rollbacks_published_load(State *state, Arena *arena, int64_t run_id, const char *table)
{
    const char *sql = "SELECT load_id FROM run_table CROSS JOIN task"
                      " WHERE run_table.run_id = ?1 AND run_table.name = ?2"
                      "   AND task.run_id = ?1 AND task.name = ?2 || '.publish'"
                      "   AND task.state = 'success'";

    return state_read_text(state, arena, sql, SQL_VALUES(sql_integer(run_id), sql_text(table)));
}

void rollbacks_add_replaced(State *state, int64_t run_id, const char *table, const char *who,
                            const char *reason)
{
    const char *sql =
        "INSERT INTO request"
        "       (dag, run_id, verb, targets, options, who, reason, asked_ms, answered_ms, answer)"
        " SELECT later.dag, later.id, 'replace', json_array(?2),"
        "        json_object('loads', json_array(load_id)), ?3, ?4, ?5, ?5, ''"
        "   FROM run"
        "   JOIN run later ON later.dag = run.dag AND later.scheduled_ms > run.scheduled_ms"
        "   JOIN task ON task.run_id = later.id AND task.name = ?2 || '.publish'"
        "   JOIN run_table ON run_table.run_id = later.id AND run_table.name = ?2"
        "  WHERE run.id = ?1 AND task.state = 'success' AND NOT " LOAD_IS_ROLLED_BACK;

    state_write(state, sql,
                SQL_VALUES(sql_integer(run_id), sql_text(table), sql_text(who), sql_text(reason),
                           sql_integer(clock_now_ms())));
}
