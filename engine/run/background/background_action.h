/* An errand that an engine runs beside its runs, on this host, without waiting for it. It takes no
 * job slot. */
#pragma once

#include "engine/process/action.h"
#include "engine/run/core/engine.h"

/* `result` is borrowed. A chore that could not start, crashed or timed out gives a failure. */
typedef void ChoreListener(void *context, const AttemptResult *result);

/* `errand` is needed only during the call. The process starts once this turn is committed, and
 * `done` is called later from the loop, never from here. If the engine is interrupted first, the
 * chore is killed and `done` is not called, so whoever owns `context` frees it on `close`. */
void chore_start(Engine *engine, const Errand *errand, int64_t timeout_ms, ChoreListener *done,
                 void *context);

/* For the loop: starts and times chores, and returns when it next has to look, or NEVER_MS. */
int64_t chores_supervise(Engine *engine, int64_t now_ms);
void chores_discard(Engine *engine);
