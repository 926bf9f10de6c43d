/* Starting programs on this host. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"

/* A child's copy of its log's descriptor, out of reach of a shell script's redirections. */
enum { CHILD_LOG_FD = 99 };

typedef struct {
    const char *const *command;   /* NULL-terminated; the program is looked for in PATH. */
    const char *program;          /* Runs in the place of command[0]; may be NULL. */
    const char *folder;           /* Where it starts; NULL for here. */
    const char *const *variables; /* "NAME=value", NULL-terminated, over ours; may be NULL. */
    int log_fd;                   /* Becomes its standard error and CHILD_LOG_FD; -1 for ours. */

    /* In the foreground, it shares our standard output and gets Ctrl-C. Otherwise it leads a
     * session and a process group of its own, its output goes to the log too, and it has no other
     * descriptor. */
    bool is_foreground;

    /* Takes its output in the log's place; may be NULL. Not in the foreground. */
    const int *output_fd;

    const int *input_fd; /* NULL if it is to read nothing. */
} ChildSetup;

/* The child starts with no signal blocked or ignored. */
bool child_spawn(const ChildSetup *setup, pid_t *out, Error *err);

/* The path of the nightjar-task that was installed with this program. */
const char *child_task_program(Arena *arena);

/* The command that has nightjar-task do what an attempt's folder asks. */
const char *const *child_task_command(Arena *arena, const char *attempt_folder);

/* "exited with status 3", "was killed by signal 9 (Killed)", from a status of waitpid. */
const char *child_describe_end(Arena *arena, int status);
