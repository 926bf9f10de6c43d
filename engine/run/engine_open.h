/* Starting an engine, with its signals and its watch on the home, and releasing it. */
#pragma once

#include "engine/run/core/engine.h"

typedef struct {
    const char *home; /* Borrowed. */
    size_t jobs;
    bool is_service; /* It goes on when it has nothing to do, and owns the home's service lock. */
    const Observer *const *observers; /* Ends with NULL. */
} EngineSetup;

/* From here on the process receives SIGINT, SIGTERM and SIGHUP only through the loop. */
bool engine_open(const EngineSetup *setup, Engine **out, Error *err);

/* Kills what it started and is still running. */
void engine_release(Engine **released);
