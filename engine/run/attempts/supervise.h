/* Stops attempts: on request, after their timeout, or when they make no progress. */
#pragma once

#include "engine/run/core/engine.h"

/* Stops them all; `at_once` kills them. */
void attempts_interrupt(Engine *engine, bool at_once);

/* Enforces timeouts. Returns when it is next due, or NEVER_MS. */
int64_t attempts_supervise(Engine *engine, int64_t now_ms);

/* False if all that is left are adopted attempts of runs that the engine only amends. */
bool attempts_need_engine(const Engine *engine);

/* For an engine that is being released. */
void attempts_discard(Engine *engine);
