/* The event loop that drives runs. It is one thread, and sleeps unless something is due.
 *
 * A turn hears of what has ended, decides what starts, commits all of that to state.db in one
 * transaction, and only then starts processes. So the database never knows less than what runs. */
#pragma once

#include "engine/run/core/engine.h"

/* Turns until nothing is left that could go on, or a signal says to end. False only when state.db
 * cannot be written; how the runs fared is in them. */
bool engine_drive(Engine *engine, Error *err);
