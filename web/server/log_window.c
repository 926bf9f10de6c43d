#include "web/server/log_window.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

enum { UTF8_MAX_BYTES = 4 };

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* How much to skip so as to start with a whole line, or at least a whole character. */
static size_t partial_start_size(const char *bytes, size_t size)
{
    const char *line_end = memchr(bytes, '\n', size);
    size_t skipped = 0;

    if (line_end && line_end + 1 < bytes + size)
        return (size_t)(line_end + 1 - bytes);
    while (skipped < MIN(size, UTF8_MAX_BYTES) && continues_character(bytes[skipped]))
        skipped++;
    return skipped;
}

/* The size without a last character that is not all there. */
static size_t whole_characters(const char *bytes, size_t size)
{
    for (size_t back = 1; back <= MIN(size, UTF8_MAX_BYTES - 1); back++) {
        const char *last = bytes + size - back;

        if (!continues_character(*last))
            return text_valid_utf8_length(last, back) == 0 ? size - back : size;
    }
    return size;
}

static LogWindow clamp_window(LogWindow wanted, int64_t size)
{
    int64_t to = wanted.to == LOG_UNSET ? size : MIN(wanted.to, size);

    if (wanted.from == LOG_UNSET)
        return (LogWindow){.from = MAX(to - LOG_WINDOW_BYTES, 0), .to = to};

    int64_t from = MIN(wanted.from, to);
    return (LogWindow){.from = from, .to = MIN(from + LOG_WINDOW_BYTES, to)};
}

bool log_window_read(const char *path, LogWindow wanted, json_t **out, Error *err)
{
    SCOPED(file_release) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat file;

    if (fd < 0 && errno != ENOENT && errno != ELOOP)
        return error_set(err, ERROR_TRANSIENT, "cannot open the log: %s", strerror(errno));
    if (fd < 0 || fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        return error_set(err, ERROR_MISSING, "this attempt has no log, or it has been removed");

    LogWindow window = clamp_window(wanted, file.st_size);
    SCOPED(memory_release) char *bytes = memory_new(LOG_WINDOW_BYTES, 1);
    ssize_t size = pread(fd, bytes, (size_t)(window.to - window.from), window.from);
    if (size < 0)
        return error_set(err, ERROR_TRANSIENT, "cannot read the log: %s", strerror(errno));

    size_t end = whole_characters(bytes, (size_t)size);
    size_t start = wanted.from == LOG_UNSET && window.from > 0 ? partial_start_size(bytes, end) : 0;
    text_repair_utf8(bytes + start, end - start);
    *out = json_pack("{sI sI sI ss%}", "size", (json_int_t)file.st_size, "from",
                     window.from + (json_int_t)start, "to", window.from + (json_int_t)end, "text",
                     bytes + start, end - start);
    return true;
}
