/* Finds the bytes that matter to a CSV parser, a block at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { FINDER_BLOCK = 64, FINDER_BYTES = 5 };

/* Bit i is set if block[i] is one of `wanted`. */
typedef uint64_t ByteFinder(const char block[FINDER_BLOCK], const char wanted[FINDER_BYTES]);

/* Those that this processor can run, from the portable one to the fastest. */
ByteFinder *const *byte_finders(size_t *count);

ByteFinder *byte_finder_fastest(void);
