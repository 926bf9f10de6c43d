/* The `patterns` check. It reads the parts, so that a pattern means the same in every warehouse. */
#pragma once

#include "tasks/warehouses/protocol/load.h"

bool patterns_check(Load *load, Error *err);
