/* Waiting between two tries within one attempt. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Doubles with each failure, with jitter so that tasks which failed together do not return so. */
int64_t back_off_delay_ms(int failures);

/* Shows signs of life meanwhile, and ends early if the task is told to stop. */
void back_off_sleep(int64_t delay_ms);

/* Pauses before the next poll of remote work that began at `started_ms` by the steady clock. Fails
 * if the task is told to stop. */
bool back_off_between_polls(int64_t started_ms, Error *err);
