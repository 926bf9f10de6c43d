/* What a person should do about a run, worked out from its report alone. */
#pragma once

#include <jansson.h>

/* The failed tasks, grouped by cause, each group with the command that retries it. */
json_t *advice_on_failures(const json_t *run);

/* The command that resumes a run that was interrupted, stopped or cancelled; otherwise null. */
json_t *advice_on_resuming(const json_t *run);
