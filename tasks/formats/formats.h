/* The formats that a source file can have. */
#pragma once

#include "tasks/formats/format.h"

/* By `extract.format`, else by the name of the unpacked file, else delimited text. */
bool record_format_for(const json_t *table, const char *name, const RecordFormat **out, Error *err);
