/* What nightjar-task is told about an attempt of a step or an SQL task. */
#pragma once

#include "engine/run/core/run.h"

bool step_spec_write(const Run *run, size_t task, const char *folder, Error *err);
