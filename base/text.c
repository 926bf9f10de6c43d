#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

enum { LONGEST_COMPARED = 96 };

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t wanted = strlen(suffix);

    return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

char *text_to_lower(char *text)
{
    for (char *at = text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return text;
}

char *text_to_upper(char *text)
{
    for (char *at = text; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return text;
}

bool text_to_integer(const char *text, int64_t *out)
{
    char *end;

    errno = 0;
    int64_t value = strtoll(text, &end, 10);

    if (errno || end == text || *end || isspace((unsigned char)*text))
        return false;
    *out = value;
    return true;
}

int text_index(const char *text, const char *const *names, size_t count)
{
    for (size_t i = 0; text && i < count; i++) {
        if (text_equal(text, names[i]))
            return (int)i;
    }
    return -1;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, substitutions and swaps of neighbours, whatever the letter case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

            best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
}

void nearest_offer(Nearest *nearest, const char *candidate)
{
    size_t word_length = strlen(nearest->word);
    size_t length = strlen(candidate);
    size_t longer = MAX(word_length, length);
    size_t allowed = 1 + longer / 4;

    if (longer > LONGEST_COMPARED || longer - MIN(word_length, length) > allowed)
        return;

    size_t distance = edit_distance(nearest->word, word_length, candidate, length);

    if (distance <= allowed && distance < longer &&
        (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

/* The length of the multi-byte character at `at`, or 0 if it is not well formed (RFC 3629). */
static size_t sequence_length(const unsigned char *at, size_t available)
{
    size_t length = at[0] >= 0xF0 ? 4 : at[0] >= 0xE0 ? 3 : 2;
    unsigned lowest = at[0] == 0xE0 ? 0xA0 : at[0] == 0xF0 ? 0x90 : 0x80;
    unsigned highest = at[0] == 0xED ? 0x9F : at[0] == 0xF4 ? 0x8F : 0xBF;

    if (at[0] < 0xC2 || at[0] > 0xF4 || available < length || at[1] < lowest || at[1] > highest)
        return 0;
    for (size_t i = 2; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
    }
    return length;
}

static bool is_ascii_word(const unsigned char *at)
{
    uint64_t word;

    memcpy(&word, at, sizeof word);
    return (word & 0x8080808080808080) == 0;
}

size_t text_valid_utf8_length(const char *bytes, size_t size)
{
    const unsigned char *text = (const unsigned char *)bytes;
    size_t valid = 0;

    while (valid < size) {
        if (size - valid >= sizeof(uint64_t) && is_ascii_word(text + valid)) {
            valid += sizeof(uint64_t);
            continue;
        }
        size_t length = text[valid] < 0x80 ? 1 : sequence_length(text + valid, size - valid);

        if (length == 0)
            break;
        valid += length;
    }
    return valid;
}

void text_repair_utf8(char *bytes, size_t size)
{
    size_t at = 0;

    while (at < size) {
        at += text_valid_utf8_length(bytes + at, size - at);
        if (at < size)
            bytes[at] = '?';
    }
}

void text_hex(char *out, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *in = bytes;

    for (size_t i = 0; i < size; i++) {
        *out++ = digits[in[i] >> 4];
        *out++ = digits[in[i] & 0xF];
    }
    *out = '\0';
}

const char *text_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
