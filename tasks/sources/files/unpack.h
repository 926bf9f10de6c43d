/* The streams between a stored file and its contents. Each takes over the one that it is given,
 * and any failure shows when it is read. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "tasks/rows/stream.h"

/* Applies `filter`, and then undoes the packaging that the name implies; gives
 * `stored` itself if there is neither. `*name` becomes that of what was packed. */
Stream *stream_unpack(Stream *stored, const json_t *table, Arena *arena, const char **name);

/* Through a /bin/sh command, which must succeed. */
Stream *stream_filter(Stream *input, const char *command);

/* The one file in a zip archive. */
Stream *stream_unzip(Stream *archive);
Stream *stream_unzstd(Stream *compressed);
