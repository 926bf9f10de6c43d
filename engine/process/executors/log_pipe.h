/* Carries a local command's output to its log, within the log's cap. The engine does the copying,
 * since a process for that would double the cost of a short command.
 *
 * The pipe is a FIFO beside the log, and is locked as the log is, so that a process which has kept
 * only its standard output is still found. The command has it open for reading too: if the engine
 * dies, a write waits until the next engine stops the command, where SIGPIPE would kill one line of
 * a script and run the next. */
#pragma once

#include <sys/queue.h>

#include "engine/process/loop.h"

typedef struct LogPipe LogPipe;
typedef LIST_HEAD(, LogPipe) LogPipes;

/* The caller frees it. */
char *log_pipe_path(const char *log);

/* Gives the command's end, which the caller closes. The pipe stays in `pipes` until its last writer
 * is gone, which may be after the command has ended. */
bool log_pipe_open(LogPipes *pipes, Loop *loop, const char *log, int *writing, Error *err);

/* For an attempt that has ended: copies what it has written, and removes the pipe's name. */
void log_pipe_finish(LogPipes *pipes, const char *log);

/* Whoever still has a pipe may go on writing to it, but that output is not kept. */
void log_pipes_release(LogPipes *pipes);
