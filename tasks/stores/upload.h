/* The local end of an upload. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *name; /* Only ever used for these very bytes. */
    const char *path; /* The local file, which is ERROR_MISSING unless it matches the next two. */
    int64_t bytes;
    uint32_t crc32c;
    const char *note_path; /* A local file in which the store may note how to resume. */
} Upload;

/* Continues the CRC32C `crc`, which is 0 for no bytes. */
uint32_t crc32c_extend(uint32_t crc, const void *bytes, size_t size);

/* Opens the file at `path`, which is ERROR_MISSING unless it holds exactly the upload's bytes. */
bool upload_open(const Upload *upload, const char *path, int *fd, Error *err);

/* Reads exactly `size` bytes of the upload's file. */
bool upload_read(const Upload *upload, int fd, int64_t offset, void *into, size_t size, Error *err);

typedef bool UploadWriter(void *target, const void *bytes, size_t size, Error *err);

/* Writes the file from `offset` on, evenly within the link's budget, and reports the progress. */
bool upload_copy(const Upload *upload, int fd, int64_t offset, const char *link,
                 UploadWriter *writer, void *target, Error *err);

/* Where an unfinished copy of `path` is kept. Its name is hidden from patterns such as "*.gz". */
const char *upload_partial_path(Arena *arena, const char *path);
