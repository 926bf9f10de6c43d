/* An attempt's log has a cap. When it would pass that, its middle is replaced by a line that says
 * so, and writing goes on after its end. */
#pragma once

#include <stddef.h>

#include "base/units.h"

enum { LOG_FILE_CAP = 16 * MIB, LOG_FILE_KEPT_START = 4 * MIB, LOG_FILE_KEPT_END = 4 * MIB };

/* `fd` was opened to append; if it is no regular file, there is no cap. `size` is at most a few
 * MiB. What a full disk refuses is lost. Thread-safe, but for one process at a time. */
void log_file_append(int fd, const char *bytes, size_t size);
