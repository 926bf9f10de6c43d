#include "engine/state/forecasts.h"

void forecasts_read_progress(State *state, int64_t run_id, const Dag *dag, TaskProgress *tasks)
{
    enum { TASK, BUSY_MS, LINK_BYTES };
    SCOPED(rows_release)
    Rows rows = state_read(state,
                           "SELECT task, busy_ms, link_bytes"
                           "  FROM attempt"
                           " WHERE run_id = ? AND outcome = 'success'"
                           " ORDER BY task, number",
                           SQL_VALUES(sql_integer(run_id)));

    while (rows_next(&rows)) {
        const DagTask *task = dag_find_task(dag, rows_text(&rows, TASK));

        if (!task)
            continue;
        tasks[task - dag->tasks].busy_ms = rows_integer(&rows, BUSY_MS);
        tasks[task - dag->tasks].link_bytes = rows_integer(&rows, LINK_BYTES);
    }
}

bool forecasts_is_at_risk(State *state, int64_t run_id)
{
    return state_read_integer(state, "SELECT at_risk FROM run WHERE id = ?",
                              SQL_VALUES(sql_integer(run_id)));
}

void forecasts_save(State *state, int64_t run_id, const Dag *dag, const NightForecast *forecast,
                    bool is_at_risk)
{
    state_write(state, "UPDATE run SET forecast_ms = ?, at_risk = ? WHERE id = ?",
                SQL_VALUES(sql_optional(forecast->finish_ms), sql_integer(is_at_risk),
                           sql_integer(run_id)));
    for (size_t i = 0; i < dag->task_count; i++) {
        TaskForecast task = forecast->tasks[i];

        state_write(state,
                    "UPDATE task"
                    "   SET forecast_start_ms = ?1, forecast_finish_ms = ?2"
                    " WHERE run_id = ?3 AND name = ?4"
                    "   AND (forecast_start_ms IS NOT ?1 OR forecast_finish_ms IS NOT ?2)",
                    SQL_VALUES(sql_optional(task.start_ms), sql_optional(task.finish_ms),
                               sql_integer(run_id), sql_text(dag->tasks[i].id)));
    }
}
