/* Alerts on their way: a row for each message and destination. */
#pragma once

#include "engine/state/state.h"

typedef struct {
    int64_t id;
    const char *dag;
    const char *destination; /* Its `to`, without secrets. */
    size_t position;         /* In the DAG's `alerts`, when it was raised. */
    int tries;
} OutboxEntry;

/* `run_id` is 0 for a night that never started. What waits for the same destination is due again
 * too, so that it arrives first. */
void outbox_add(State *state, const OutboxEntry *entry, int64_t run_id, const json_t *message);

/* Makes all of a DAG's undelivered alerts due. */
void outbox_make_due(State *state, const char *dag);

/* The oldest alert that is due for each destination. Returns their number. */
size_t outbox_due(State *state, Arena *arena, int64_t now_ms, OutboxEntry **out);

/* When the next one falls due after `now_ms`, or NEVER_MS. */
int64_t outbox_next_ms(State *state, int64_t now_ms);

/* A new reference; NULL once it is delivered. */
json_t *outbox_message(State *state, int64_t id);

/* Whether the same message was raised for `destination` too. */
bool outbox_has_copy(State *state, int64_t id, const char *destination);

void outbox_delivered(State *state, int64_t id);
void outbox_drop(State *state, int64_t id);

/* A failure that may pass holds back all that waits for the destination; a refusal, only this. */
void outbox_postpone(State *state, const OutboxEntry *entry, const Error *failure,
                     int64_t until_ms);
