/* The chain of tasks that decides when a run ends. */
#pragma once

#include "engine/state/report/timeline/slots.h"

/* A new array of their ids, first to last; empty if nothing has started. */
json_t *critical_path_list(const RunCourse *course, const Slots *slots);
