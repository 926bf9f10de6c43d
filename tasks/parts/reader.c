#include "tasks/parts/reader.h"

#include <inttypes.h>

#include "tasks/parts/formats.h"

/* These two stand either side of the format, and tell whose failure it returned. */
typedef struct {
    Stream stream;
    StoreReader *reader;
    bool failed;
} StoredPart;

typedef struct {
    RowSink sink;
    RowSink *into;
    int64_t rows;
    bool failed;
} RowCounter;

static bool read_stored(Stream *stream, char *into, size_t capacity, size_t *size, Error *err)
{
    StoredPart *stored = (StoredPart *)stream;

    stored->failed = !store_reader_read(stored->reader, into, capacity, size, err);
    return !stored->failed;
}

static bool count_row(RowSink *sink, const Value *row, Error *err)
{
    RowCounter *counter = (RowCounter *)sink;

    counter->rows++;
    counter->failed = !counter->into->put(counter->into, row, err);
    return !counter->failed;
}

/* A row may have been refused because the part is damaged, which only its checksum shows. */
static bool explain_refusal(StoredPart *stored, Error *err)
{
    Error damage;

    if (!stream_drain(&stored->stream, &damage) && damage.kind == ERROR_MISSING)
        *err = damage;
    return false;
}

static bool check_row_count(const Part *part, int64_t rows, Error *err)
{
    return rows == part->rows ||
           error_set(err, ERROR_MISSING,
                     "%s is damaged: it has %" PRId64 " rows, and the manifest says %" PRId64,
                     part->name, rows, part->rows);
}

bool part_read(const Landing *landing, const Part *part, Schema schema, RowSink *into, Error *err)
{
    SCOPED(store_reader_release) StoreReader *reader = NULL;

    if (!landing_read(landing, part, &reader, err))
        return false;

    StoredPart stored = {.stream.read = read_stored, .reader = reader};
    RowCounter counter = {.sink.put = count_row, .into = into};

    if (part_format_of(part)->decode(&stored.stream, schema, &counter.sink, err))
        return check_row_count(part, counter.rows, err);
    if (counter.failed)
        return explain_refusal(&stored, err);
    if (stored.failed)
        return false;
    err->kind = ERROR_MISSING;
    return error_prefix(err, "%s is damaged", part->name);
}
