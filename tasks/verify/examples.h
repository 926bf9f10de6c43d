/* Rows that differ, as JSON for people to see. */
#pragma once

#include <jansson.h>

#include "tasks/verify/layout.h"

/* Whether the two differ in a value that the source gives. */
bool example_column_differs(Value source, Value target);

/* Either row may be NULL. `key_rows` counts each side's rows with this key. */
json_t *example_new(const Layout *layout, const char *kind, const Value *source,
                    const Value *target, const int64_t key_rows[SIDE_COUNT]);

/* Leaves only the kind, the counts and the names of the columns that differ. */
void example_redact(json_t *example);
