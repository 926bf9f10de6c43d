/* Whether the target is still what a delta was made against. A mode's check of the base is made of
 * these. A load without a base passes each, and one that fails asks for `remedy`. */
#pragma once

#include "tasks/warehouses/protocol/load.h"

/* The target exists, and its head is the delta's base. */
bool base_check_head(Load *load, Remedy remedy, Error *err);

/* The target has as many rows as the head's load left. */
bool base_check_row_count(Load *load, Remedy remedy, Error *err);
