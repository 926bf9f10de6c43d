/* The body of a reply, read as it arrives. */
#pragma once

#include <stddef.h>

#include "base/error.h"

typedef struct HttpDownload HttpDownload;

/* Gives from 1 to `capacity` bytes, or 0 at the end. */
bool http_download_read(HttpDownload *download, void *into, size_t capacity, size_t *size,
                        Error *err);
void http_download_release(HttpDownload **download);
