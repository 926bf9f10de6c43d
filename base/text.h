/* Small questions about strings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* These change ASCII letters in place, and return `text`. */
char *text_to_lower(char *text);
char *text_to_upper(char *text);

/* Accepts only a whole decimal number that fits, with nothing around it. */
bool text_to_integer(const char *text, int64_t *out);

/* The position of `text` among `count` names, or -1. */
int text_index(const char *text, const char *const *names, size_t count);

/* Finds the likeliest meaning of a misspelt word: set `word`, offer each candidate, then read
 * `best`, which stays NULL if none was close. */
typedef struct {
    const char *word;
    const char *best;
    size_t distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *candidate);

/* The length of the longest prefix of `bytes` that is whole, valid UTF-8. */
size_t text_valid_utf8_length(const char *bytes, size_t size);

/* Replaces each byte that is not part of valid UTF-8 with '?', so that the text can be shown. */
void text_repair_utf8(char *bytes, size_t size);

/* Writes 2 * `size` lower-case digits and a NUL. */
void text_hex(char *out, const void *bytes, size_t size);

/* "s", unless `count` is 1. */
const char *text_plural(int64_t count);
