/* Local files. What these create is private to its owner and group; descriptors close on exec. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

enum { FILE_MODE = 0640, FOLDER_MODE = 0750 };

typedef enum {
    WRITE_VISIBLE, /* Readers see the old contents or the new, but a power cut may lose both. */
    WRITE_DURABLE, /* And the new contents are on disk before the call returns. */
} WriteSafety;

bool file_exists(const char *path);

/* When it was last written to, or 0 if it is not there. */
int64_t file_modified_ms(const char *path);

/* Appends a whole file to `into`; one of over `limit` bytes is an ERROR_CONFIG. */
bool file_read(const char *path, size_t limit, Buffer *into, Error *err);

/* Writes beside `path`, then renames over it. */
bool file_replace(const char *path, const void *bytes, size_t size, WriteSafety safety, Error *err);

/* Writes everything, through short writes and signals. `name` is for the message. */
bool file_write(int fd, const void *bytes, size_t size, const char *name, Error *err);

/* Opens what `fd` refers to once more, with other flags. -1 and errno if it cannot. */
int file_reopen(int fd, int flags);

/* For SCOPED(file_release) on a descriptor that is -1 while closed. */
void file_release(int *fd);

/* Creates a folder and any missing parents. */
bool folder_create(const char *path, Error *err);

/* Also true of one that does not exist. */
bool folder_is_empty(const char *path);

/* Makes the creations and renames within a folder durable. */
bool folder_sync(const char *path, Error *err);

/* Removes a file or a whole tree, without following links. Absence is success. */
bool path_remove(const char *path, Error *err);

/* `path` itself if it is absolute, otherwise `path` under `folder`. */
char *path_resolve(Arena *arena, const char *folder, const char *path);

/* What stands before and after the last slash. A bare name's folder is ".". */
char *path_folder(Arena *arena, const char *path);
const char *path_name(const char *path);
