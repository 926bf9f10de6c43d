/* What `verify` found in one table, for people. */
#pragma once

#include <jansson.h>

/* `table` is an entry of the `tables` that `verify --json` prints. */
void verify_report_print(const json_t *table);
