/* The PCRE2 patterns in a table's settings. */
#pragma once

#include "base/regex.h"
#include "tasks/rows/row.h"

typedef struct {
    const char *text;
    pcre2_code *code; /* NULL if the setting is absent. */
    pcre2_match_data *match;
    Value subject; /* Of the latest match. */
} Pattern;

/* `text` is the value of `key`, and may be NULL. `options` are PCRE2's. `out` must be zeroed. */
bool pattern_compile(Pattern *out, const char *text, const char *key, uint32_t options, Error *err);

bool pattern_matches(Pattern *pattern, Value subject);
bool pattern_has_group(const Pattern *pattern, const char *name);

/* Of the latest match; NULL if the group took no part in it. */
Value pattern_group(const Pattern *pattern, const char *name);

void pattern_release(Pattern *pattern);
