/* Names what a folder holds in place of a file that is missing. Each function returns the end of a
 * message, such as "; similar names: claims_20260301.csv", or "". A failure to list is ignored. */
#pragma once

#include "tasks/stores/store.h"

/* The same file of the nearest dates, then names that look like a typo or begin alike. `pattern`
 * chooses among what `glob` matches, and may be NULL. If the folder is empty, this says so, and
 * names the similar folders. */
const char *similar_names(Store *store, Arena *arena, const char *glob, const char *pattern);

/* For a marker or a control file, which always resembles its data file: only its other dates. */
const char *similar_companions(Store *store, Arena *arena, const char *path);
