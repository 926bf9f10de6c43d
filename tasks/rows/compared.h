/* The text by which a value is compared with one in a warehouse. Each warehouse writes the same
 * text in SQL, so that the two can be compared by their hashes. It is the canonical text, except:
 *
 *   decimal, timestamp(tz)  the fraction has no trailing zeros, so its scale does not matter
 *   float                   as a FloatWriter has it; zero has no sign
 *   a long text, or bytes   COMPARED_LONG_PREFIX and the digest, which bounds the size of a row */
#pragma once

#include "tasks/rows/value.h"

enum { COMPARED_MAX_BYTES = 1000, DIGEST_DIGITS = 64 };
#define COMPARED_LONG_PREFIX "a long value with SHA-256 "

/* SHA-256 in lower-case hexadecimal digits: the one sound hash that every warehouse has. */
typedef struct {
    char text[DIGEST_DIGITS + 1];
} Digest;

Digest digest_of(Value text);

/* The number that the first digits spell; at most 16. */
uint64_t digest_number(const char *digest, size_t digits);

/* Gives digits that read back as the same number. */
typedef Label FloatWriter(double number);

/* Always 17 of them, unlike float_shortest: 1.0000000000000001e-01. */
Label float_scientific(double number);

/* The text of a canonical `value` of kind `from` in a column of kind `to`, which may be in
 * `scratch`. A value that the column cannot hold equals none that it does. NULL and absent stay as
 * they are, and so does a text that this function gave. */
Value compared_text(Value value, TypeKind from, TypeKind to, FloatWriter *write_float,
                    Buffer *scratch);

/* A row's text is that of each value, with any | doubled, and then |, to end it. NULL is |- and an
 * absent value is |? */
void compared_row_add(Buffer *row, Value text);

/* The reverse. The values borrow from `scratch`. False unless it has exactly `count`. */
bool compared_row_split(Value row, Value *values, size_t count, Buffer *scratch);
