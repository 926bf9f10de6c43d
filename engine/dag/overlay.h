/* The one rule by which includes, defaults and templates combine. */
#pragma once

#include "engine/dag/keys/keys.h"
#include "engine/dag/yaml/node.h"

/* Lays `over` on `base`, which may be NULL: maps merge key by key, at any depth, and anything else
 * replaces. A key with nothing after it changes nothing, while `null` removes what was there. The
 * result shares nodes with both. */
Node overlay(Arena *arena, const Shape *shape, const Node *base, const Node *over);
