/* Starts attempts, and adopts those that an earlier engine started. outcome.h ends them. */
#pragma once

#include "engine/run/core/run.h"

/* Records an attempt of a task that the scheduler has picked, unless the task has to wait for disk
 * space. attempts_launch starts its process, once that is committed. */
void attempt_begin(Run *run, size_t task, int64_t now_ms);
void attempts_launch(Engine *engine);

/* Takes over the tasks that a run's last engine left running. */
void attempts_recover(Run *run);
