/* The event loop that drives runs. It is one thread, and sleeps unless something is due.
 *
 * An iteration records what has ended, decides what starts, commits all of that to state.db in one
 * transaction, and only then starts processes. So the database never knows less than what runs. */
#pragma once

#include "engine/run/core/engine.h"

/* Iterates until nothing is left that could go on, or a signal says to end. False only when
 * state.db cannot be written; each run has its own result. */
bool main_loop_run(Engine *engine, Error *err);
