#include "engine/state/outbox.h"

#include "base/clock.h"
#include "base/document.h"

#define UNDELIVERED "alert INDEXED BY alert_undelivered"

void outbox_add(State *state, const OutboxEntry *entry, int64_t run_id, const json_t *message)
{
    state_write(state,
                "UPDATE " UNDELIVERED " SET next_try_ms = 0"
                " WHERE delivered_ms IS NULL AND dag = ? AND destination = ?",
                SQL_VALUES(sql_text(entry->dag), sql_text(entry->destination)));
    state_write(state,
                "INSERT INTO alert (dag, run_id, event, position, destination, message, raised_ms,"
                "                   next_try_ms)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, 0)",
                SQL_VALUES(sql_text(entry->dag), sql_optional(run_id),
                           sql_text(document_text(message, "event", NULL)),
                           sql_integer((int64_t)entry->position), sql_text(entry->destination),
                           sql_json(message), sql_integer(clock_now_ms())));
}

void outbox_make_due(State *state, const char *dag)
{
    state_write(state,
                "UPDATE " UNDELIVERED " SET next_try_ms = 0 WHERE delivered_ms IS NULL AND dag = ?",
                SQL_VALUES(sql_text(dag)));
}

size_t outbox_due(State *state, Arena *arena, int64_t now_ms, OutboxEntry **out)
{
    enum { ID, DAG, DESTINATION, POSITION, TRIES };
    const char *sql = "SELECT min(id), dag, destination, position, tries"
                      "  FROM " UNDELIVERED " WHERE delivered_ms IS NULL AND next_try_ms <= ?"
                      " GROUP BY dag, destination";
    SCOPED(rows_release) Rows rows = state_read(state, sql, SQL_VALUES(sql_integer(now_ms)));
    size_t count = 0;

    while (rows_next(&rows)) {
        *out = arena_extend(arena, *out, count, sizeof **out);
        (*out)[count++] = (OutboxEntry){
            .id = rows_integer(&rows, ID),
            .dag = arena_copy(arena, rows_text(&rows, DAG)),
            .destination = arena_copy(arena, rows_text(&rows, DESTINATION)),
            .position = (size_t)rows_integer(&rows, POSITION),
            .tries = (int)rows_integer(&rows, TRIES),
        };
    }
    return count;
}

int64_t outbox_next_ms(State *state, int64_t now_ms)
{
    int64_t next_ms = state_read_integer(state,
                                         "SELECT min(next_try_ms) FROM " UNDELIVERED
                                         " WHERE delivered_ms IS NULL AND next_try_ms > ?",
                                         SQL_VALUES(sql_integer(now_ms)));

    return next_ms ? next_ms : NEVER_MS;
}

json_t *outbox_message(State *state, int64_t id)
{
    const char *sql = "SELECT message FROM alert WHERE id = ? AND delivered_ms IS NULL";
    SCOPED(rows_release) Rows rows = state_read(state, sql, SQL_VALUES(sql_integer(id)));

    return rows_next(&rows) ? rows_json(&rows, 0) : NULL;
}

bool outbox_has_copy(State *state, int64_t id, const char *destination)
{
    return state_read_integer(state,
                              "SELECT 1 FROM alert own CROSS JOIN alert copy"
                              " WHERE own.id = ? AND copy.destination = ?"
                              "   AND copy.run_id IS own.run_id AND copy.message = own.message",
                              SQL_VALUES(sql_integer(id), sql_text(destination)));
}

void outbox_delivered(State *state, int64_t id)
{
    state_write(state,
                "UPDATE alert SET delivered_ms = ?, tries = tries + 1, error = NULL WHERE id = ?",
                SQL_VALUES(sql_integer(clock_now_ms()), sql_integer(id)));
}

void outbox_drop(State *state, int64_t id)
{
    state_write(state, "DELETE FROM alert WHERE id = ?", SQL_VALUES(sql_integer(id)));
}

void outbox_postpone(State *state, const OutboxEntry *entry, const Error *failure, int64_t until_ms)
{
    state_write(state,
                "UPDATE " UNDELIVERED " SET next_try_ms = ?1, error = ?2, tries = tries + (id = ?3)"
                " WHERE delivered_ms IS NULL"
                "   AND (id = ?3 OR ?4 AND dag = ?5 AND destination = ?6)",
                SQL_VALUES(sql_integer(until_ms), sql_text(failure->message),
                           sql_integer(entry->id), sql_integer(error_is_retryable(failure->kind)),
                           sql_text(entry->dag), sql_text(entry->destination)));
}
