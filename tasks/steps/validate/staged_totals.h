/* Checks what the warehouse measures in staging against the manifest's rows and totals. */
#pragma once

#include "tasks/warehouses/protocol/load.h"

/* In one scan, unless the table has hundreds of columns. */
bool staged_totals_check(Load *load, Error *err);
