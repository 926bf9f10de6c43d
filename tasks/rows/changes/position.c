#include "tasks/rows/changes/position.h"

#include <inttypes.h>
#include <string.h>

#include "base/document.h"
#include "tasks/rows/changes/json_span.h"
#include "tasks/rows/datetime.h"
#include "tasks/rows/normalise.h"
#include "tasks/rows/value.h"

enum { LONGEST_VALUE = 999 };

static bool add_time(Buffer *position, Value value)
{
    static const TypeKind kinds[] = {TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ};
    SCOPED(buffer_release) Buffer scratch = {0};
    Error not_a_time;

    if (value.size < WHOLE_SECONDS_SIZE || value.bytes[strlen("YYYY")] != '-')
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        Value time = value;

        if (value_normalise(&time, (ColumnType){.kind = kinds[i]}, &(Spelling){0}, &scratch,
                            &not_a_time)) {
            buffer_printf(position, "%020" PRIu64 " ",
                          (uint64_t)value_microseconds(time) + INT64_MAX);
            return true;
        }
    }
    return false;
}

static void add_piece(Buffer *position, const char *piece, size_t size)
{
    const char *stop = memchr(piece, '.', size);

    buffer_printf(position, "%03zu%.*s ", stop ? (size_t)(stop - piece) : size, (int)size, piece);
}

static void add_pieces(Buffer *position, Value value)
{
    const char *end = value.bytes + value.size;
    const char *at = value.bytes;

    for (const char *slash; (slash = memchr(at, '/', (size_t)(end - at))); at = slash + 1)
        add_piece(position, at, (size_t)(slash - at));
    add_piece(position, at, (size_t)(end - at));
}

/* Such as Datastream's sort_keys, in which a null comes before everything else. */
static bool add_array(Buffer *position, Value value)
{
    if (!json_span_is_array(value))
        return false;

    SCOPED(document_release)
    json_t *valid = json_loadb(value.bytes, value.size, JSON_DECODE_INT_AS_REAL, NULL);
    SCOPED(buffer_release) Buffer room = {0};

    for (Value item; valid && json_span_next(&value, &item);)
        add_pieces(position, json_span_is_null(item) ? value_of("") : json_span_text(item, &room));
    return valid != NULL;
}

bool position_add(Buffer *position, Value value, Error *err)
{
    if (!value.bytes || value.size == 0)
        return error_set(err, ERROR_DATA, "it is empty, so the change has no position in the log");
    if (value.bytes[0] == '-' || value.size > LONGEST_VALUE)
        return error_set(err, ERROR_DATA, "%s is not a log position", value_excerpt(value).text);
    if (!add_time(position, value) && !add_array(position, value))
        add_pieces(position, value);
    return true;
}
