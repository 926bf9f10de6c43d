/* Validate-counts' part in `publish.verify`: compares what the target would hold after a delta with
 * all of the night's rows. A difference raises an alert, and asks for a full load. */
#pragma once

#include "tasks/warehouses/protocol/load.h"

/* After mode_check_target. Does nothing unless extract found the target due. */
bool target_check_run(Load *load, Error *err);
