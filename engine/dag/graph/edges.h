/* What comes after what: a table's chain, its group, and each `after`. */
#pragma once

#include "engine/dag/graph/state.h"

/* Fills `after` and `followers`. */
void build_edges(Builder *builder);
