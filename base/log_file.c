#include "base/log_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;

/* In place, since the file is also the attempt's lock. */
static void remove_middle(int fd, off_t size)
{
    SCOPED(file_release) int readable = file_reopen(fd, O_RDONLY);
    SCOPED(buffer_release) Buffer end = {0};

    buffer_printf(&end, "\n[The middle of this log was removed, to keep it within %d MiB.]\n",
                  LOG_FILE_CAP / MIB);

    ssize_t got = pread(readable, buffer_reserve(&end, LOG_FILE_KEPT_END), LOG_FILE_KEPT_END,
                        size - LOG_FILE_KEPT_END);

    end.size += (size_t)MAX(got, 0);
    if (ftruncate(fd, LOG_FILE_KEPT_START) == 0)
        file_write(fd, end.bytes, end.size, "the log", &(Error){0});
}

void log_file_append(int fd, const char *bytes, size_t size)
{
    struct stat file;
    Error ignored;

    pthread_mutex_lock(&guard);
    if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_size + (off_t)size > LOG_FILE_CAP)
        remove_middle(fd, file.st_size);
    file_write(fd, bytes, size, "the log", &ignored);
    pthread_mutex_unlock(&guard);
}
