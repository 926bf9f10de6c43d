/* All that a scanner makes of some text, written down so that two readings can be compared. */
#pragma once

#include <inttypes.h>

#include "tasks/rows/csv/scanner.h"
#include "tests/unit/tasks/memory_stream.h"

/* A record is "LINE:" and then each field as "[value]", or "<value>" if it was quoted. */
static inline void csv_transcribe(Buffer *into, Value text, CsvDialect dialect, ByteFinder *finder,
                                  size_t piece)
{
    MemoryStream memory = memory_stream(text.bytes, text.size, piece);
    SCOPED(window_release) Window window = {.stream = &memory.stream, .limit = MIB};
    SCOPED(csv_scanner_release) CsvScanner scanner = csv_scanner_new(dialect);
    const CsvRecord *record = &scanner.record;
    int64_t line;
    Error err;

    scanner.find_bytes = finder;
    while (csv_next(&scanner, &window, &line, &err)) {
        if (!record->text.bytes)
            return;
        buffer_printf(into, "%" PRId64 ":%s", line, record->misquoted ? "misquoted" : "");
        for (size_t i = 0; i < MIN(record->count, CSV_MAX_FIELDS); i++) {
            Value value = csv_field_value(&scanner, &record->fields[i]);

            buffer_add_char(into, record->fields[i].is_quoted ? '<' : '[');
            buffer_add(into, value.bytes, value.size);
            buffer_add_char(into, record->fields[i].is_quoted ? '>' : ']');
        }
    }
    buffer_printf(into, "%" PRId64 ":%s", line, err.message);
}
