/* Finds an action by the name that a spec gives it. */
#pragma once

#include "tasks/job.h"

/* NULL for a name that this version does not know. */
Action *action_named(const char *name);
