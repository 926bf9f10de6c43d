/* An order in which every task follows all that it comes after, or the cycles that forbid one. */
#pragma once

#include "engine/dag/graph/state.h"

/* Fills dag->order, or reports each cycle. */
void build_order(Builder *builder);
