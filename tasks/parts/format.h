/* How a part stores its rows. The writer names and cuts the parts, and the reader fetches and
 * checks them; a format only encodes and decodes. To add one, define its PartFormat in a new file,
 * and name it in PartFormatId and in formats.c. */
#pragma once

#include "tasks/rows/manifest.h"
#include "tasks/rows/stream.h"

/* A warehouse that fetches the parts itself switches on this, without a default, so the compiler
 * shows where a new format must be described. */
typedef enum {
    /* Commas, LF, no header, canonical values in UTF-8, text and bytes always in double quotes, and
     * NULL as an empty field without them. */
    PART_GZIP_CSV,
} PartFormatId;

/* Writes parts one after another, from one thread. An encoder's state begins with one. */
typedef struct {
    int64_t size; /* Of the current part so far, before compression. */
} PartEncoder;

typedef struct {
    PartFormatId id;
    const char *suffix; /* Of a part's name, which is the only record of its format. */
    size_t min_columns; /* That a warehouse can load. A narrower table has its rows numbered. */

    /* Borrows the schema. */
    PartEncoder *(*open)(Schema schema);

    /* Starts a file, which must not exist. `path` lasts until the file is finished. */
    bool (*begin)(PartEncoder *encoder, const char *path, Error *err);

    /* Takes canonical values. A failure to write may only be reported by a later call. */
    bool (*put)(PartEncoder *encoder, const Value *row, Error *err);

    /* Returns once the file is on disk, and sets the part's size and checksum. */
    bool (*finish)(PartEncoder *encoder, Part *part, Error *err);
    void (*close)(PartEncoder *encoder);

    /* Takes over a part's bytes, reads them to their end and puts each row as canonical values. The
     * bytes may be damaged: their checksum is only known at the end. */
    bool (*decode)(Stream *stored, Schema schema, RowSink *into, Error *err);
} PartFormat;
