/* Checks nodes against their shapes, and turns them into the JSON that the rest of the program
 * reads. */
#pragma once

#include "engine/dag/keys/keys.h"
#include "engine/dag/yaml/node.h"

/* A new reference, from which whatever was reported or is null has been left out; NULL if that
 * leaves nothing. `name` is what messages call the value. */
json_t *convert(Findings *findings, const char *name, const Shape *shape, const Node *node);

/* The shape of a map's member; NULL once an unknown key or a bad name has been reported. */
const Shape *convert_key(Findings *findings, const char *map_name, const Shape *map,
                         const Node *key);

/* Reports a node that is neither a map nor null. */
bool convert_expect_map(Findings *findings, const char *name, const Node *node);
