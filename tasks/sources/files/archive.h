/* zip and zstd, through libarchive. Each stream takes over the one that it is given. */
#pragma once

#include "tasks/rows/stream.h"

/* The one file in a zip archive. */
Stream *stream_unzip(Stream *archive);
Stream *stream_unzstd(Stream *compressed);
