/* Follows the `after` of a report's tasks. `ids` is a set: an object with a member for each. */
#pragma once

#include <jansson.h>

/* Adds those of `tasks` that come before any in the set, however far. */
void dependencies_add_upstream(const json_t *tasks, json_t *ids);

/* Adds those that come after. */
void dependencies_add_downstream(const json_t *tasks, json_t *ids);
