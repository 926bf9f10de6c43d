/* Runs of bytes in a scratch file, to be read again in any order. */
#pragma once

#include "tasks/rows/diff/scratch.h"
#include "tasks/rows/value.h"

/* The records that a sorter of a comparison holds in memory, twice over: 32 MB. */
enum { COMPARISON_RUN_RECORDS = 512 * 1024 };

/* Set `file.folder` and leave the rest zeroed. */
typedef struct {
    Scratch file;
    Buffer unwritten;
} RowFile;

bool row_file_add(RowFile *rows, Value bytes, uint64_t *offset, Error *err);

/* Replaces the contents of `into`. */
bool row_file_read(const RowFile *rows, uint64_t offset, Buffer *into, Error *err);

void row_file_release(RowFile *rows);
