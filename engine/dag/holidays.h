/* Calendar files: a holiday a line, with its name beside it if people like. */
#pragma once

#include <jansson.h>

#include "engine/dag/findings.h"

/* An object whose keys are the dates, as YYYY-MM-DD. `wanted_at` is where the file was named. */
json_t *holidays_read(Findings *findings, const char *path, Place wanted_at);
