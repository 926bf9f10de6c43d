/* Finds a mode's driver, through the list in nightjar/mode.h. */
#pragma once

#include "tasks/modes/driver.h"

const ModeDriver *mode_driver(Mode mode);

/* After load_read_manifest. */
Scope mode_scope(const Load *load);

/* These two come after load_find_target. The second refuses a target that cannot take the load as
 * it is, and fills in `load->mapping`. */
bool mode_check_base(Load *load, Error *err);
bool mode_check_target(Load *load, Error *err);
