/* Shares each link's budget among the attempts that use it, through their lease files. */
#pragma once

#include "engine/run/core/engine.h"

/* Call it before attempts are launched, so that none starts without a lease. Returns when it is
 * next due, or NEVER_MS. */
int64_t leases_renew(Engine *engine, int64_t now_ms);
