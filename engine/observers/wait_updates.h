/* Keeps the records of state/waits.h: why each task waits, and that the engine is still there. */
#pragma once

#include "engine/run/core/observer.h"

extern const Observer wait_updates_observer;
