/* Applies each DAG's `retention`: in a service whenever something falls due, and otherwise during
 * and at the end of the engine's run. */
#pragma once

#include "engine/run/core/observer.h"

extern const Observer cleanup_observer;
