#include "tasks/warehouses/stage_request.h"

#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "tasks/parts/reader.h"
#include "tasks/progress.h"

enum { ROWS_PER_REPORT = 4096 };

typedef struct {
    RowSink sink;
    RowSink *into;
    int64_t unreported_rows;
} Counter;

static bool count_row(RowSink *sink, const Value *row, Error *err)
{
    Counter *counter = (Counter *)sink;

    if (++counter->unreported_rows == ROWS_PER_REPORT) {
        progress_add(counter->unreported_rows, 0);
        counter->unreported_rows = 0;
    }
    return counter->into->put(counter->into, row, err);
}

static bool read_counting(const StageRequest *request, const Part *part, RowSink *into, Error *err)
{
    Counter counter = {.sink.put = count_row, .into = into};

    if (!part_read(request->landing, part, request->manifest->schema, &counter.sink, err))
        return false;
    progress_add(counter.unreported_rows, part->bytes);
    return true;
}

bool stage_request_read(const StageRequest *request, atomic_size_t *next_part, RowSink *into,
                        Error *err)
{
    const Manifest *manifest = request->manifest;

    for (size_t i; (i = atomic_fetch_add(next_part, 1)) < manifest->part_count;) {
        if (!read_counting(request, &manifest->parts[i], into, err)) {
            atomic_store(next_part, manifest->part_count);
            return false;
        }
    }
    return true;
}

/* Reading a part to its end checks its size and its checksum. */
static bool check_part(const StageRequest *request, const Part *part, Error *err)
{
    SCOPED(store_reader_release) StoreReader *reader = NULL;
    SCOPED(memory_release) char *bytes = memory_new(MIB, 1);
    bool intact = landing_read(request->landing, part, &reader, err);

    for (size_t size = MIB; intact && size > 0; progress_pulse())
        intact = store_reader_read(reader, bytes, MIB, &size, err);
    return intact;
}

bool stage_request_find_damage(const StageRequest *request, Error *err)
{
    Error damage;

    for (size_t i = 0; i < request->manifest->part_count; i++) {
        const Part *part = &request->manifest->parts[i];

        if (strstr(err->message, part->name) && !check_part(request, part, &damage)) {
            *err = damage;
            return true;
        }
    }
    return false;
}
