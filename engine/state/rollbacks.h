/* The loads that were published and are in their targets no longer. Their tasks have succeeded and
 * stay so; each is named by a request of its run, in the option `loads`. */
#pragma once

#include "engine/state/state.h"

/* A condition on a row of run_table. */
#define LOAD_IS_ROLLED_BACK                                                                        \
    "EXISTS (SELECT 1 FROM run own CROSS JOIN request"                                             \
    "         WHERE own.id = run_table.run_id AND request.dag = own.dag"                           \
    "           AND request.run_id = own.id AND verb IN ('rollback', 'replace')"                   \
    "           AND instr(options, run_table.load_id))"

/* Another: the table was skipped while an earlier load of that night was published, and that load
 * has been rolled back since. The skip was not meant to lose it. */
#define SKIP_IS_ROLLED_BACK                                                                        \
    "EXISTS (SELECT 1 FROM run own CROSS JOIN task publish CROSS JOIN request"                     \
    "         WHERE own.id = run_table.run_id AND publish.run_id = own.id"                         \
    "           AND publish.name = run_table.name || '.publish' AND publish.state = 'skipped'"     \
    "           AND request.dag = own.dag AND request.run_id = own.id AND verb = 'rollback'"       \
    "           AND asked_ms > publish.finished_ms AND json_type(options, '$.loads') = 'array'"    \
    "           AND run_table.name IN (SELECT value FROM json_each(targets)))"

/* Who asked for the rollback in a row of request, why and when. */
#define ROLLBACK_AS_JSON "json_object('who', who, 'reason', reason, 'asked_ms', asked_ms)"

bool rollbacks_include(State *state, int64_t run_id, const char *table);
bool rollbacks_undid_load(State *state, int64_t run_id, const char *load_id);
bool rollbacks_follow_skip(State *state, int64_t run_id, const char *table);

/* A new object with a member for each table whose load in that run is one of these. */
json_t *rollbacks_list(State *state, int64_t run_id);

/* The load that the run has published to the table, or NULL. */
const char *rollbacks_published_load(State *state, Arena *arena, int64_t run_id, const char *table);

/* After a run has published a table out of order: records that the later runs' loads are gone. */
void rollbacks_add_replaced(State *state, int64_t run_id, const char *table, const char *who,
                            const char *reason);
