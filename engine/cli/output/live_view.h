/* The lines at the bottom of a terminal that show how a foreground run is getting on. */
#pragma once

#include "engine/run/core/engine.h"

/* Leaves the cursor where the view begins, so that whatever is printed next goes above it. */
void live_view_draw(const Engine *engine);
void live_view_erase(void);
