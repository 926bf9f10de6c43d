/* The SQL that says how a table fared in a run, shared by every report that shows one. */
#pragma once

#include "engine/state/rollbacks.h"

/* A table's steps are named TABLE.STEP, and '/' sorts right after '.', so they are a range of the
 * primary key. */
#define STEPS_OF_TABLE                                                                             \
    " FROM task"                                                                                   \
    " WHERE task.run_id = run_table.run_id"                                                        \
    "   AND task.name BETWEEN run_table.name || '.' AND run_table.name || '/'"                     \
    "   AND task.table_name = run_table.name"

#define FIRST_OPEN_STEP STEPS_OF_TABLE " AND task.state <> 'success' ORDER BY task.position LIMIT 1"

/* Starts a query that reads `outcome`: the rows of run_table, each in the state of its first step
 * that has not succeeded. SQLite works out only the columns and rows that the query asks for. */
#define WITH_TABLE_OUTCOME                                                                         \
    "WITH outcome AS ("                                                                            \
    " SELECT *,"                                                                                   \
    "  coalesce(iif(" SKIP_IS_ROLLED_BACK ", 'rolled_back', NULL),"                                \
    "           (SELECT state" FIRST_OPEN_STEP "),"                                                \
    "           iif(" LOAD_IS_ROLLED_BACK ", 'rolled_back', 'success')) AS state,"                 \
    "  (SELECT step" FIRST_OPEN_STEP ") AS step,"                                                  \
    "  (SELECT sum(finished_ms - started_ms)" STEPS_OF_TABLE " AND state = 'success')"             \
    "   AS duration_ms,"                                                                           \
    "  json_extract(counts, '$.source_rows') AS source_rows"                                       \
    " FROM run_table) "

/* A condition on a row of run: one of its tables is in the state rolled_back. Unlike AND among a
 * query's results, iif does not look at the tables of a run that has had no rollback. */
#define RUN_HAS_ROLLED_BACK_TABLE                                                                  \
    "iif(EXISTS (SELECT 1 FROM request WHERE request.dag = run.dag AND request.run_id = run.id"    \
    "               AND verb IN ('rollback', 'replace')),"                                         \
    "    EXISTS (" WITH_TABLE_OUTCOME                                                              \
    "            SELECT 1 FROM outcome WHERE run_id = run.id AND outcome.state = 'rolled_back'),"  \
    "    0)"
