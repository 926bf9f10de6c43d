#include "engine/state/ownership.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"

static char *lock_path(const char *home)
{
    return memory_printf("%s/engine.lock", home);
}

static struct flock byte_lock(short type, int64_t what)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = what, .l_len = 1};
}

bool ownership_is_held(const char *home, int64_t what)
{
    SCOPED(memory_release) char *path = lock_path(home);
    SCOPED(file_release) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct flock lock = byte_lock(F_RDLCK, what);

    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool ownership_open(const char *home, int *fd, Error *err)
{
    SCOPED(memory_release) char *path = lock_path(home);

    *fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, FILE_MODE);
    return *fd >= 0 || error_from_errno(err, "opening %s", path);
}

bool ownership_take(int fd, int64_t what)
{
    struct flock lock = byte_lock(F_WRLCK, what);

    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

void ownership_release(int fd, int64_t what)
{
    struct flock lock = byte_lock(F_UNLCK, what);

    fcntl(fd, F_OFD_SETLK, &lock);
}

void ownership_announce_change(const char *home)
{
    SCOPED(memory_release) char *path = lock_path(home);

    utimensat(AT_FDCWD, path, NULL, 0);
}

/* An engine that dies closes the file, which counts as a change too: its runs are then free to be
 * taken. */
bool ownership_watch_changes(const char *home, int inotify_fd, Error *err)
{
    SCOPED(memory_release) char *path = lock_path(home);

    return inotify_add_watch(inotify_fd, path, IN_ATTRIB | IN_CLOSE_WRITE) >= 0 ||
           error_from_errno(err, "watching %s", path);
}
