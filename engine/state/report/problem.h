/* Why a run's verdict is not good, or what else is notable, in plain words. */
#pragma once

#include "engine/state/report/reader.h"

/* One or two sentences, the gravest first, or null. `run` is its summary, and `waits` is
 * as in waits.h. */
json_t *problem_describe(ReportReader *reader, int64_t run_id, const json_t *run,
                         const json_t *waits);
