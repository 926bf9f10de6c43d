/* What the job has done so far. Any thread may report, cheaply; a background thread tells the
 * engine, which stops a task that shows none of these signs for its stall_timeout. */
#pragma once

#include <stdint.h>

void progress_start(const char *attempt_folder);

/* Writes the final figures. */
void progress_stop(void);

void progress_expect_bytes(int64_t total);
void progress_add(int64_t rows, int64_t bytes);
void progress_add_link(int64_t bytes, int64_t throttled_ms);

/* Work goes on although no data moves: a statement is executing, a load job is running. */
void progress_pulse(void);

/* A pulse that says which lock the job is waiting for. It is shown for two seconds, so repeat it
 * while the wait lasts. */
void progress_wait(const char *reason);
