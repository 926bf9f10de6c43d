/* A plan on standard output, for people or as JSON. `warnings` is an array of sentences. */
#pragma once

#include "engine/schedule/plan.h"

void plan_print_text(const PlanSetup *setup, const Plan *plan, const json_t *warnings);
void plan_print_json(const PlanSetup *setup, const Plan *plan, json_t *warnings);

/* "07:33", with the date if it is more than a day into the night, or "never". */
Label plan_time_label(const PlanSetup *setup, int64_t instant_ms);
