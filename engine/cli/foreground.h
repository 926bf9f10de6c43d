/* An engine that a command runs in its own process, for one night. */
#pragma once

#include "engine/cli/command.h"
#include "engine/run/run_open.h"
#include "engine/state/requests.h"

// clang-format off
#define JOBS_OPTION {"jobs", "N", "run at most N tasks at once"}
#define ACCEPT_OPTION {"accept", "CHECK", "waive a check for the night; needs --reason; repeatable"}
#define REASON_OPTION {"reason", "TEXT", "the reason, which is recorded"}
// clang-format on

/* Declare it zeroed and SCOPED(foreground_release). */
typedef struct {
    Engine *engine;
    Run *run;
    bool was_interrupted;
} Foreground;

/* Takes the night, but starts nothing until it is activated. */
RunOpening foreground_open(Invocation *call, SharedDag *dag, const RunStart *start, Foreground *out,
                           Error *err);

/* Drives the engine to its end and releases it. If the run is active, also prints its results and
 * returns the status that they call for. */
ExitStatus foreground_finish(Invocation *call, Foreground *foreground);

void foreground_release(Foreground *foreground);

/* All of `run` for one night. `waiver` is recorded and applied if it accepts any check. */
ExitStatus foreground_run(Invocation *call, SharedDag *dag, const RunStart *start,
                          const Scope *scope, const Request *waiver, bool *was_interrupted);
