/* From a stored file to its contents. */
#pragma once

#include "base/arena.h"
#include "tasks/rows/stream.h"

/* Takes over `stored`. Applies `filter` unless that is NULL, and then undoes the packaging that the
 * name implies; gives `stored` itself if there is neither. `*name` becomes that of what was packed.
 */
Stream *stream_unpack(Stream *stored, const char *filter, Arena *arena, const char **name);
