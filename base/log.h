/* Timestamped lines on standard error, which for a task is its attempt's log. Secrets are masked,
 * and lines from different threads do not mix. */
#pragma once

#include "base/macros.h"

/* From now on standard error is an attempt's log, with the cap of log_file.h. */
void log_set_cap(void);

/* Keeps it within that cap when another program writes there too. */
void log_trim(void);

void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void log_error(const char *format, ...) PRINTF_LIKE(1, 2);
