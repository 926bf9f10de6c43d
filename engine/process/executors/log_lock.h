/* Finding the processes of an attempt after their engine has gone. An attempt's log is locked with
 * flock before the spawn, and the lock lasts while any process keeps that descriptor. So a process
 * is recognised by what it holds, never by a remembered pid, which may have been reused. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Opens the log for appending, and takes its lock. */
bool log_lock_take(const char *log, int *fd, Error *err);

bool log_lock_is_held(const char *log);

/* A pidfd of a process that holds the log's lock, or -1 if none can be seen. Where the attempt's
 * first process is still alive, it is that one. */
int log_lock_find_holder(const char *log, pid_t *pid);
