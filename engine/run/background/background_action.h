/* An action that an engine runs beside its runs, on this host, without waiting for it. It takes no
 * job slot. */
#pragma once

#include "engine/process/action.h"
#include "engine/run/core/engine.h"

/* `result` is borrowed. An action that could not start, crashed or timed out gives a failure. */
typedef void BackgroundListener(void *context, const AttemptResult *result);

/* `action` is needed only during the call. The process starts once this iteration is committed, and
 * `done` is called later from the loop, never from here. If the engine is interrupted first, the
 * process is killed and `done` is not called, so whoever owns `context` frees it on `close`. */
void background_start(Engine *engine, const Action *action, int64_t timeout_ms,
                      BackgroundListener *done, void *context);

/* For the loop: starts and times out the actions, and returns when it is next due, or NEVER_MS. */
int64_t background_supervise(Engine *engine, int64_t now_ms);
void background_discard(Engine *engine);
