/* A command in the middle of a stream. */
#pragma once

#include "tasks/rows/stream.h"

/* Takes over `input`. `command` is for /bin/sh, and must succeed. */
Stream *stream_filter(Stream *input, const char *command);
