/* Keeps the forecast of every open run up to date in state.db, and says when one is at risk. */
#pragma once

#include "engine/run/core/observer.h"

extern const Observer forecast_updates_observer;
