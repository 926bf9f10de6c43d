/* The formats that a part can have. */
#pragma once

#include "tasks/parts/format.h"

/* The one that new loads are written in. */
const PartFormat *part_format_default(void);

/* Both go by the suffix; all parts of a load have the same. Failing that, they give the default. */
const PartFormat *part_format_of(const Part *part);
const PartFormat *part_format_of_load(const Manifest *manifest);
