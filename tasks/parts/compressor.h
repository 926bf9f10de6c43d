/* Writes gzip files, one after another, on a thread of its own. The caller fills blocks of text,
 * and waits only when all of them are taken. */
#pragma once

#include "tasks/rows/manifest.h"

enum { COMPRESSOR_BLOCK = 256 * KIB };

typedef struct Compressor Compressor;

Compressor *compressor_open(void);

/* Starts a file, which must not exist. `path` must last until the file is finished. */
bool compressor_begin(Compressor *compressor, const char *path, Error *err);

/* The block to fill next. */
char *compressor_block(Compressor *compressor);

/* Hands that block over. A failure to write may only be reported by a later call. */
bool compressor_submit(Compressor *compressor, size_t size, Error *err);

/* Hands over the file's last block, waits until the file is on disk, and sets the part's size and
 * checksum. */
bool compressor_finish(Compressor *compressor, size_t size, Part *part, Error *err);

void compressor_close(Compressor *compressor);
