/* Taking a run into an engine, and letting it go. */
#pragma once

#include "engine/run/core/run.h"

typedef enum { RUN_OPENED, RUN_OWNED_ELSEWHERE, RUN_NOT_OPENED } RunOpening;

/* Takes the run, creating it from `current` if it is new, and adopts what survives of it. `*out` is
 * the engine's. `err` is set for either of the other answers. */
RunOpening run_open(Engine *engine, SharedDag *current, const RunStart *start, Run **out,
                    Error *err);

/* Only once none of its attempts is left, and what it did is committed. */
void run_close(Run *run);
