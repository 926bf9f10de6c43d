#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/units.h"

enum { READ_SIZE = 16 * KIB, OPEN_FOLDERS = 16, NS_PER_MS = 1000 * 1000 };

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

int64_t file_modified_ms(const char *path)
{
    struct stat file;

    if (stat(path, &file) != 0)
        return 0;
    return file.st_mtim.tv_sec * SECOND_MS + file.st_mtim.tv_nsec / NS_PER_MS;
}

bool file_read(const char *path, size_t limit, Buffer *into, Error *err)
{
    SCOPED(file_release) int fd = open(path, O_RDONLY | O_CLOEXEC);
    size_t start = into->size;

    if (fd < 0)
        return error_from_errno(err, "cannot open %s", path);
    while (into->size - start <= limit) {
        ssize_t got = read(fd, buffer_reserve(into, READ_SIZE), READ_SIZE);

        if (got == 0)
            return true;
        if (got > 0)
            into->size += (size_t)got;
        else if (errno != EINTR)
            return error_from_errno(err, "cannot read %s", path);
    }
    return error_set(err, ERROR_CONFIG, "%s is larger than the limit of %s", path,
                     units_size((int64_t)limit).text);
}

bool file_write(int fd, const void *bytes, size_t size, const char *name, Error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return error_from_errno(err, "cannot write %s", name);
    }
    return true;
}

static bool write_and_rename(const char *draft, const char *path, const void *bytes, size_t size,
                             WriteSafety safety, Error *err)
{
    SCOPED(file_release) int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);

    if (fd < 0)
        return error_from_errno(err, "cannot create %s", path);
    if (!file_write(fd, bytes, size, path, err))
        return false;
    if ((safety == WRITE_DURABLE && fsync(fd) != 0) || rename(draft, path) != 0)
        return error_from_errno(err, "cannot write %s", path);
    return true;
}

bool file_replace(const char *path, const void *bytes, size_t size, WriteSafety safety, Error *err)
{
    SCOPED(arena_release) Arena arena = {0};
    uint32_t unique;

    /* Writers on other hosts may share the folder, so a process id would not do. */
    random_from_kernel(&unique, sizeof unique);

    const char *draft = arena_printf(&arena, "%s.%08" PRIx32 ".tmp", path, unique);

    if (!write_and_rename(draft, path, bytes, size, safety, err)) {
        unlink(draft);
        return false;
    }
    return safety != WRITE_DURABLE || folder_sync(path_folder(&arena, path), err);
}

int file_reopen(int fd, int flags)
{
    SCOPED(memory_release) char *path = memory_printf("/proc/self/fd/%d", fd);

    return open(path, flags | O_CLOEXEC);
}

void file_release(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool make_folder(const char *path)
{
    return mkdir(path, FOLDER_MODE) == 0 || errno == EEXIST;
}

bool folder_create(const char *path, Error *err)
{
    SCOPED(arena_release) Arena arena = {0};

    if (make_folder(path))
        return true;
    if (errno == ENOENT && strchr(path, '/')) {
        if (!folder_create(path_folder(&arena, path), err))
            return false;
        if (make_folder(path))
            return true;
    }
    return error_from_errno(err, "cannot create the folder %s", path);
}

bool folder_is_empty(const char *path)
{
    enum { DOT_ENTRIES = 2 };
    DIR *folder = opendir(path);
    int entries = 0;

    if (!folder)
        return true;
    while (entries <= DOT_ENTRIES && readdir(folder))
        entries++;
    closedir(folder);
    return entries <= DOT_ENTRIES;
}

bool folder_sync(const char *path, Error *err)
{
    SCOPED(file_release) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 || fsync(fd) != 0)
        return error_from_errno(err, "cannot sync the folder %s", path);
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

bool path_remove(const char *path, Error *err)
{
    if (nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) != 0 && errno != ENOENT)
        return error_from_errno(err, "cannot remove %s", path);
    return true;
}

char *path_resolve(Arena *arena, const char *folder, const char *path)
{
    return *path == '/' ? arena_copy(arena, path) : arena_printf(arena, "%s/%s", folder, path);
}

char *path_folder(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return arena_copy(arena, ".");
    return arena_copy_bytes(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}
