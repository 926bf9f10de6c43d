/* The local executor: each attempt is a child that leads a process group. An orphan is such a
 * process that an earlier engine started. */

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "engine/process/child.h"
#include "engine/process/executors/executor.h"
#include "engine/process/executors/log_lock.h"
#include "engine/process/executors/log_pipe.h"

/* How often to look again at a lock whose holder cannot be seen. */
enum { UNSEEN_HOLDER_MS = 200 };

typedef struct Local Local;

typedef struct Child {
    Local *local;
    Process *process;
    pid_t pid;
    Watch exit;      /* A pidfd; -1 while an orphan cannot be seen. */
    int stop_signal; /* For an orphan that is found later. */
    LIST_ENTRY(Child) siblings;
} Child;

struct Local {
    Executor base;
    Loop *loop;
    int64_t next_poll_ms;
    LIST_HEAD(, Child) children;
    LogPipes pipes;
};

static Child *add_child(Local *local, Process *process, void (*exited)(void *))
{
    Child *child = memory_new(1, sizeof(Child));

    *child = (Child){.local = local, .process = process, .exit = {-1, exited, child}};
    LIST_INSERT_HEAD(&local->children, child, siblings);
    process->handle = child;
    return child;
}

static void remove_child(Child *child)
{
    loop_forget(child->local->loop, &child->exit);
    LIST_REMOVE(child, siblings);
    free(child);
}

static void announce_end(Child *child, Ending ending, const char *how)
{
    Process *process = child->process;

    if (!process->folder)
        log_pipe_finish(&child->local->pipes, process->log);
    remove_child(child);
    process->ended(process->owner, ending, how);
}

/* Until it is reaped, the leader keeps the group's number from being reused. */
static int kill_group_and_reap(pid_t leader)
{
    int status = 0;

    kill(-leader, SIGKILL);
    waitpid(leader, &status, 0);
    return status;
}

static void child_exited(void *context)
{
    SCOPED(arena_release) Arena arena = {0};
    Child *child = context;
    int status = kill_group_and_reap(child->pid);

    if (status == 0)
        announce_end(child, ENDED_OK, "exited with status 0");
    else
        announce_end(child, ENDED_FAILED, child_describe_end(&arena, status));
}

/* A step outlives its engine, so it writes its own log, and caps it. */
static bool spawn(Local *local, const Process *process, const Launch *launch, pid_t *pid,
                  Error *err)
{
    SCOPED(file_release) int log = -1;
    SCOPED(file_release) int writing = -1;
    bool is_command = !process->folder;

    if (!log_lock_take(process->log, &log, err) ||
        (is_command && !log_pipe_open(&local->pipes, local->loop, process->log, &writing, err)))
        return false;

    ChildSetup setup = {
        .command = launch->command,
        .folder = launch->working_folder,
        .variables = launch->variables,
        .log_fd = log,
        .output_fd = is_command ? &writing : NULL,
    };

    return child_spawn(&setup, pid, err);
}

static bool local_start(Executor *executor, Process *process, const Launch *launch, Error *err)
{
    Local *local = (Local *)executor;
    pid_t pid;

    if (!spawn(local, process, launch, &pid, err))
        return false;

    Child *child = add_child(local, process, child_exited);

    child->pid = pid;
    child->exit.fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (loop_watch(local->loop, &child->exit, err))
        return true;
    kill_group_and_reap(pid);
    remove_child(child);
    return false;
}

/* The group is looked up first: if the process is still alive after that, it was the right one. */
static void signal_group(const Child *child, int signal_number)
{
    pid_t group = child->exit.fd < 0 ? -1 : getpgid(child->pid);
    struct pollfd exit = {.fd = child->exit.fd, .events = POLLIN};

    if (group > 1 && group != getpgrp() && poll(&exit, 1, 0) == 0)
        kill(-group, signal_number);
}

/* The path of the attempt's pipe or log, whichever is still locked; NULL if neither is. */
static char *held_lock(const Process *process)
{
    char *pipe = log_pipe_path(process->log);

    if (log_lock_is_held(pipe))
        return pipe;
    free(pipe);
    return log_lock_is_held(process->log) ? memory_printf("%s", process->log) : NULL;
}

/* Watches one of the processes that hold the attempt's lock. False once there is none. */
static bool watch_orphan(Child *child)
{
    SCOPED(memory_release) char *lock = held_lock(child->process);
    Loop *loop = child->local->loop;

    loop_forget(loop, &child->exit);
    if (!lock)
        return false;
    child->exit.fd = log_lock_find_holder(lock, &child->pid);
    if (!loop_watch(loop, &child->exit, &(Error){0})) {
        loop_forget(loop, &child->exit);
        child->local->next_poll_ms = clock_now_ms() + UNSEEN_HOLDER_MS;
        return true;
    }
    if (getsid(child->pid) != child->pid)
        child->stop_signal = SIGKILL; /* The attempt itself has ended, and left this behind. */
    if (child->stop_signal)
        signal_group(child, child->stop_signal);
    return true;
}

static void look_for_orphan(Child *child)
{
    if (!watch_orphan(child))
        announce_end(child, ENDED_UNSEEN, "ended while no engine was running");
}

static void orphan_exited(void *context)
{
    Child *child = context;

    child->stop_signal = SIGKILL;
    look_for_orphan(child);
}

static bool local_adopt(Executor *executor, Process *process)
{
    Child *child = add_child((Local *)executor, process, orphan_exited);

    if (watch_orphan(child))
        return true;
    log_pipe_finish(&child->local->pipes, process->log);
    remove_child(child);
    return false;
}

static void local_stop(Executor *executor, Process *process, bool force)
{
    Child *child = process->handle;

    (void)executor;
    child->stop_signal = force ? SIGKILL : SIGTERM;
    signal_group(child, child->stop_signal);
}

static int64_t local_watch(Executor *executor, int64_t now_ms)
{
    Local *local = (Local *)executor;

    if (now_ms < local->next_poll_ms)
        return local->next_poll_ms;
    local->next_poll_ms = NEVER_MS;
    for (Child *child = LIST_FIRST(&local->children), *next; child; child = next) {
        next = LIST_NEXT(child, siblings);
        if (child->exit.fd < 0)
            look_for_orphan(child);
    }
    return local->next_poll_ms;
}

static Executor *local_open(Loop *loop)
{
    Local *local = memory_new(1, sizeof(Local));

    local->loop = loop;
    local->next_poll_ms = NEVER_MS;
    return &local->base;
}

static void local_close(Executor *executor)
{
    Local *local = (Local *)executor;

    while (!LIST_EMPTY(&local->children))
        remove_child(LIST_FIRST(&local->children));
    log_pipes_release(&local->pipes);
    free(local);
}

const ExecutorDriver local_executor = {
    .name = "local",
    .open = local_open,
    .start = local_start,
    .adopt = local_adopt,
    .stop = local_stop,
    .watch = local_watch,
    .close = local_close,
};
