/* The names of files and of columns, as people write them. */
#pragma once

#include "tasks/rows/row.h"

/* In any letter case. */
bool name_has_extension(const char *name, const char *extension);

/* The column that a header's word means, or NULL: "Claim ID" means claim_id. One that differs only
 * in letter case comes first. */
const Column *column_for_heading(Value word, Schema among);
