/* Delivers skips and final failures of tables to the warehouse's load_audit. They wait in state.db
 * until it has taken them, so neither a crash nor an outage loses one. */
#pragma once

#include "engine/run/core/observer.h"

extern const Observer audit_delivery_observer;
