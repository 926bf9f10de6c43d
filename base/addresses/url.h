/* What URLs of every kind have in common. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Decodes each %XX. */
char *url_unescape(Arena *arena, const char *text);

bool url_check_http(const char *url, Error *err);
