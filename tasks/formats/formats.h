/* The formats that a source file can have. */
#pragma once

#include "tasks/formats/format.h"

/* By `extract.format`, else by the name of the unpacked file, else delimited text. */
const RecordFormat *record_format_for(FileFormatChoice choice, const char *name);
