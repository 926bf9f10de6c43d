/* The former name of part_read. */
#pragma once

#include "tasks/parts/reader.h"

static inline bool part_read_rows(const Landing *landing, const Part *part, size_t column_count,
                                  RowSink *into, Error *err)
{
    return part_read(landing, part, (Schema){.count = column_count}, into, err);
}
