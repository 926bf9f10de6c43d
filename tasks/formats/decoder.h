/* From text in any encoding that iconv knows to UTF-8. */
#pragma once

#include "tasks/rows/stream.h"

/* Borrows `encoded`. Any failure shows when the result is read. */
Stream *stream_decode(Stream *encoded, const char *encoding);
