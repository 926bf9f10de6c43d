/* What the end of an attempt means for its task, its table and its run. */
#pragma once

#include "engine/run/core/attempt.h"

/* The attempt must have left the engine's list. The first call may replace the run's graph. */
void outcome_of_process(Attempt *attempt, Ending ending, const char *how);
void outcome_fail(Attempt *attempt, const Error *problem);
