/* The kinds of source. To add one, define its SourceDriver, and name it in sources.c. */
#pragma once

#include "tasks/sources/source.h"

/* `table` may be NULL: see SourceDriver.accepts. */
const SourceDriver *source_driver_for(const Connection *connection, const TableSettings *table);
