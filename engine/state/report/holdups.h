/* What keeps a run from completing, besides its own failures. */
#pragma once

#include "engine/state/report/reader.h"

/* A new array of groups as in advice.h: what stopped the earlier nights that the reader's run waits
 * for, then its own cancellations and rollbacks. `run` is its report, with its tasks. */
json_t *holdups_list(ReportReader *reader, const json_t *run, const json_t *waits);
