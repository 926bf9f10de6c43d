/* The notation in which a source writes its values. */
#pragma once

#include "tasks/rows/value.h"

/* A zeroed Spelling takes whatever has only one meaning: "+007",
 * ".5", "1.5E+3", "t", "Yes", "2026-12-25T22:00:00Z", "2026-12-25 22:00:00.120+01", "25-DEC-2026".
 */
typedef struct {
    /* For dates and times, a picture such as "DD/MM/YYYY HH24:MI:SS". For bytes "base64", "hex" or
     * "raw"; without one, hex after "\x" and otherwise base64. */
    const char *format;
    char decimal_mark;          /* 0 is a full stop, but see `seen_decimal_mark`. */
    const char *thousands_mark; /* Or NULL. */

    /* For values that people write. If set, marks that were not declared are recognised where a
     * number has only one meaning, and the decimal mark is kept here so that a column cannot change
     * it unnoticed. It starts as 0. */
    char *seen_decimal_mark;

    /* These two apply to columns that are neither text nor bytes. */
    bool blank_is_null;
    ValueList null_values;
} Spelling;
