#include "engine/process/executors/log_pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log_file.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/process/child.h"

enum { PIECE_SIZE = 64 * KIB, LARGEST_PIPE = MIB, SPARE_DESCRIPTORS = 64 };

struct LogPipe {
    Loop *loop;
    Watch output;
    char *log;
    LIST_ENTRY(LogPipe) siblings;
};

static void remove_pipe(LogPipe *pipe)
{
    loop_forget(pipe->loop, &pipe->output);
    LIST_REMOVE(pipe, siblings);
    free(pipe->log);
    free(pipe);
}

/* Returns as read does. */
static ssize_t copy_piece(const LogPipe *pipe)
{
    char piece[PIECE_SIZE];
    ssize_t size = read(pipe->output.fd, piece, sizeof piece);

    if (size > 0) {
        SCOPED(file_release) int log = open(pipe->log, O_WRONLY | O_APPEND | O_CLOEXEC);

        log_file_append(log, piece, (size_t)size);
    }
    return size;
}

static void on_output(void *context)
{
    if (copy_piece(context) == 0)
        remove_pipe(context);
}

/* Commands inherit the limit, so it is raised only for a night that needs it. */
static void allow_descriptors_beyond(int fd)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd + SPARE_DESCRIPTORS > limit.rlim_cur) {
        limit.rlim_cur = MIN(limit.rlim_cur * 2, limit.rlim_max);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

char *log_pipe_path(const char *log)
{
    return memory_printf("%s.pipe", log);
}

/* On a file system that has no FIFOs, an unnamed pipe does all but hold the lock. */
static int open_for_command(const char *path)
{
    int ends[2];

    if (mkfifo(path, FILE_MODE) == 0 || errno == EEXIST)
        return open(path, O_RDWR | O_CLOEXEC);
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;

    int fd = file_reopen(ends[0], O_RDWR);

    close(ends[0]);
    close(ends[1]);
    return fd;
}

bool log_pipe_open(LogPipes *pipes, Loop *loop, const char *log, int *writing, Error *err)
{
    SCOPED(memory_release) char *path = log_pipe_path(log);

    *writing = open_for_command(path);
    if (*writing < 0 || flock(*writing, LOCK_EX | LOCK_NB) != 0)
        return error_from_errno(err, "creating %s", path);
    allow_descriptors_beyond(*writing);

    LogPipe *pipe = memory_new(1, sizeof *pipe);

    *pipe = (LogPipe){
        .loop = loop,
        .output = {file_reopen(*writing, O_RDONLY | O_NONBLOCK), on_output, pipe},
        .log = memory_printf("%s", log),
    };
    LIST_INSERT_HEAD(pipes, pipe, siblings);
    if (loop_watch(loop, &pipe->output, err))
        return true;
    remove_pipe(pipe);
    return false;
}

void log_pipe_finish(LogPipes *pipes, const char *log)
{
    SCOPED(memory_release) char *path = log_pipe_path(log);
    const LogPipe *pipe;

    unlink(path);
    LIST_FOREACH (pipe, pipes, siblings) {
        int pieces = text_equal(pipe->log, log) ? LARGEST_PIPE / PIECE_SIZE : 0;

        while (pieces > 0 && copy_piece(pipe) == PIECE_SIZE)
            pieces--;
    }
}

/* A daemon that a command has left behind would wait for good once its pipe was full. */
static void discard_later_output(const LogPipe *pipe)
{
    static const char *const command[] = {"cat", NULL};
    SCOPED(file_release) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    ChildSetup setup = {
        .command = command,
        .folder = "/",
        .log_fd = nowhere,
        .input_fd = &pipe->output.fd,
    };
    pid_t pid;

    if (nowhere >= 0 && fcntl(pipe->output.fd, F_SETFL, 0) == 0)
        child_spawn(&setup, &pid, &(Error){0});
}

void log_pipes_release(LogPipes *pipes)
{
    for (LogPipe *pipe = LIST_FIRST(pipes), *next; pipe; pipe = next) {
        next = LIST_NEXT(pipe, siblings);
        if (copy_piece(pipe) != 0)
            discard_later_output(pipe);
        remove_pipe(pipe);
    }
}
