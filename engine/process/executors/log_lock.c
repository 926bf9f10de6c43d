#include "engine/process/executors/log_lock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "engine/process/child.h"

bool log_lock_take(const char *log, int *fd, Error *err)
{
    *fd = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, FILE_MODE);
    if (*fd < 0)
        return error_from_errno(err, "creating %s", log);
    return flock(*fd, LOCK_EX | LOCK_NB) == 0 || error_from_errno(err, "locking %s", log);
}

bool log_lock_is_held(const char *log)
{
    SCOPED(file_release) int fd = open(log, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

/* Somebody who merely reads or appends to the log has it open too, but without the lock. */
static bool holds_through(pid_t pid, int fd, const struct stat *log)
{
    SCOPED(memory_release) char *about = memory_printf("/proc/%d/fdinfo/%d", pid, fd);
    SCOPED(memory_release) char *link = memory_printf("/proc/%d/fd/%d", pid, fd);
    SCOPED(buffer_release) Buffer text = {0};
    struct stat file;

    return file_read(about, MIB, &text, &(Error){0}) && strstr(buffer_text(&text), "FLOCK") &&
           stat(link, &file) == 0 && file.st_dev == log->st_dev && file.st_ino == log->st_ino;
}

static bool holds(pid_t pid, const struct stat *log)
{
    return holds_through(pid, CHILD_LOG_FD, log) || holds_through(pid, STDERR_FILENO, log) ||
           holds_through(pid, STDOUT_FILENO, log);
}

static pid_t find_holder(const struct stat *log)
{
    DIR *processes = opendir("/proc");
    const struct dirent *entry;
    pid_t found = 0;
    int64_t pid;

    if (!processes)
        return 0;
    while ((entry = readdir(processes))) {
        if (!text_to_integer(entry->d_name, &pid) || !holds((pid_t)pid, log))
            continue;
        found = (pid_t)pid;
        if (getsid(found) == found)
            break;
    }
    closedir(processes);
    return found;
}

int log_lock_find_holder(const char *log, pid_t *pid)
{
    struct stat file;

    *pid = stat(log, &file) == 0 ? find_holder(&file) : 0;

    int pidfd = *pid ? (int)syscall(SYS_pidfd_open, *pid, 0) : -1;

    /* The pidfd pins one process; make sure that it is the one that was seen. */
    if (pidfd >= 0 && !holds(*pid, &file)) {
        close(pidfd);
        return -1;
    }
    return pidfd;
}
