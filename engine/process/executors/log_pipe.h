/* Carries a local command's output to its log, within the log's cap. The engine does the copying,
 * since a process for that would double the cost of a short command. */
#pragma once

#include <sys/queue.h>

#include "engine/process/loop.h"

typedef struct LogPipe LogPipe;
typedef LIST_HEAD(, LogPipe) LogPipes;

/* Gives the ends to read and to write, of which the caller closes the second. The pipe stays in
 * `pipes` until its last writer is gone, which may be after the command has ended. */
bool log_pipe_open(LogPipes *pipes, Loop *loop, const char *log, int *reading, int *writing,
                   Error *err);

/* Copies what has been written for `log` so far. */
void log_pipe_drain(LogPipes *pipes, const char *log);

void log_pipes_release(LogPipes *pipes);
