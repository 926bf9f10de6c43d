/* How a file's name resembles the one that was wanted. */
#pragma once

#include <limits.h>

typedef enum {
    LIKENESS_SAME_LETTERS, /* Only digits, punctuation and letter case differ, as with a date. */
    LIKENESS_TYPO,
    LIKENESS_SAME_START,
    LIKENESS_NONE,
} Likeness;

typedef struct {
    const char *text;
    char letters[NAME_MAX + 1]; /* In lower case, with a * for each wildcard of a pattern. */
    char digits[NAME_MAX + 1];
} NameParts;

/* Both borrow their text. A pattern is a plain name, a glob or a regular expression. */
NameParts name_parts(const char *name);
NameParts name_parts_of_pattern(const char *pattern);

Likeness name_likeness(const NameParts *wanted, const NameParts *found);

typedef struct {
    int days;      /* Between their dates; more than any such if either has none. */
    double number; /* Between their digits, read as one number; 0 if none were wanted. */
} NameDistance;

NameDistance name_distance(const NameParts *wanted, const NameParts *found);
