/* The spans in which a task was ready by its dependencies, but not at work. */
#pragma once

#include "engine/state/report/timeline/causes.h"

/* A new array, as the API gives it: by task, then by time. */
json_t *waits_list(const Evidence *evidence);
