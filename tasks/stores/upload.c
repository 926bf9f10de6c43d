#include "tasks/stores/upload.h"

#include <fcntl.h>
#include <isa-l/crc.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/units.h"
#include "tasks/progress.h"
#include "tasks/throttle.h"

enum { CHECK_BLOCK = 256 * KIB, COPY_BLOCK = 4 * MIB };

uint32_t crc32c_extend(uint32_t crc, const void *bytes, size_t size)
{
    return ~crc32_iscsi((unsigned char *)bytes, (int)size, ~crc);
}

bool upload_read(const Upload *upload, int fd, int64_t offset, void *into, size_t size, Error *err)
{
    ssize_t got = pread(fd, into, size, offset);

    if (got < 0)
        return error_from_errno(err, "reading %s", upload->path);
    if ((size_t)got != size)
        return error_set(err, ERROR_MISSING, "%s was truncated while it was being read",
                         upload->path);
    return true;
}

bool upload_open(const Upload *upload, const char *path, int *fd, Error *err)
{
    SCOPED(memory_release) char *block = memory_new(CHECK_BLOCK, 1);
    struct stat status;
    uint32_t crc = 0;

    *fd = open(path, O_RDONLY | O_CLOEXEC);
    if (*fd < 0 || fstat(*fd, &status) != 0)
        return error_from_errno(err, "opening %s", path);
    if (status.st_size != upload->bytes)
        return error_set(err, ERROR_MISSING, "%s is damaged: it has %s bytes instead of %s", path,
                         units_count(status.st_size).text, units_count(upload->bytes).text);
    for (int64_t offset = 0; offset < upload->bytes; offset += CHECK_BLOCK) {
        size_t size = MIN(CHECK_BLOCK, upload->bytes - offset);

        if (!upload_read(upload, *fd, offset, block, size, err))
            return false;
        crc = crc32c_extend(crc, block, size);
        progress_pulse();
    }
    if (crc != upload->crc32c)
        return error_set(err, ERROR_MISSING, "%s is damaged: its checksum has changed", path);
    return true;
}

bool upload_copy(const Upload *upload, int fd, int64_t offset, const char *link,
                 UploadWriter *writer, void *target, Error *err)
{
    SCOPED(memory_release) char *block = memory_new(COPY_BLOCK, 1);

    while (offset < upload->bytes) {
        size_t size = throttle_portion(link, MIN(COPY_BLOCK, upload->bytes - offset));

        throttle_spend(link, size);
        if (!upload_read(upload, fd, offset, block, size, err) || !writer(target, block, size, err))
            return false;
        offset += (int64_t)size;
        progress_add(0, (int64_t)size);
    }
    return true;
}

const char *upload_partial_path(Arena *arena, const char *path)
{
    return arena_printf(arena, "%s/.%s.partial", path_folder(arena, path), path_name(path));
}
