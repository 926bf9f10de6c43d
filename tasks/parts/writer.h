/* Writes canonical rows, from one thread, as a series of parts. */
#pragma once

#include "tasks/parts/format.h"

typedef struct PartWriter PartWriter;

typedef struct {
    const PartFormat *format;
    const char *folder;
    Schema schema;
    size_t series;     /* Keeps the names of several writers apart. */
    int64_t part_size; /* Before compression. With 0, parts grow as they become many. */
} PartLayout;

PartWriter *part_writer_open(const PartLayout *layout);

/* Counts a part that is already in the folder as the next of the series. Only before any row. */
void part_writer_adopt(PartWriter *writer, const Part *part);

bool part_writer_put(PartWriter *writer, const Value *row, Error *err);

/* Whether the part that is being written has reached its size. */
bool part_writer_is_full(const PartWriter *writer);

/* Ends that part, if it has a row, and returns once it is on disk. */
bool part_writer_cut(PartWriter *writer, Error *err);

/* Those that have ended; valid until the next cut. */
const Part *part_writer_parts(const PartWriter *writer, size_t *count);

void part_writer_close(PartWriter *writer);
