/* The stored forecast of a run, and what it is corrected by. */
#pragma once

#include "engine/schedule/forecast.h"
#include "engine/schedule/progress.h"
#include "engine/state/state.h"

/* Fills in busy_ms and link_bytes of each task that has succeeded. */
void forecasts_read_progress(State *state, int64_t run_id, const Dag *dag, TaskProgress *tasks);

bool forecasts_is_at_risk(State *state, int64_t run_id);
void forecasts_save(State *state, int64_t run_id, const Dag *dag, const NightForecast *forecast,
                    bool is_at_risk);
