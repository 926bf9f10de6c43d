/* Which of the tasks that went wrong did so for the same reason. */
#pragma once

#include <jansson.h>

/* A new array with {error, owner, runbook, tasks, errors_differ} for each cause among those of
 * `tasks` that are in `state`. `member` names what holds a task's error. */
json_t *causes_group(const json_t *tasks, const char *state, const char *member);
