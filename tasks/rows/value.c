#include "tasks/rows/value.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sensitive.h"
#include "base/text.h"
#include "tasks/rows/datetime.h"

const char value_absent_sentinel[] = "";

Value value_of(const char *text)
{
    return (Value){text, text ? strlen(text) : 0};
}

static bool is_negative(Value value)
{
    return value.size > 0 && value.bytes[0] == '-';
}

int64_t value_integer(Value value)
{
    bool negative = is_negative(value);
    uint64_t magnitude = 0;

    for (size_t i = negative; i < value.size && value.bytes[i] != '.'; i++)
        magnitude = magnitude * 10 + (uint64_t)(value.bytes[i] - '0');
    return (int64_t)(negative ? 0 - magnitude : magnitude);
}

double value_float(Value value)
{
    char text[128];
    size_t size = MIN(value.size, sizeof text - 1);

    memcpy(text, value.bytes, size);
    text[size] = '\0';
    return strtod(text, NULL);
}

Label float_shortest(double number)
{
    Label label;

    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(label.text, sizeof label.text, "%.*g", digits, number);
        if (strtod(label.text, NULL) == number)
            break;
    }
    return label;
}

bool value_boolean(Value value)
{
    return value.size > 0 && value.bytes[0] == 't';
}

Date value_days(Value value)
{
    DateTime datetime = datetime_from_canonical(value);

    return date_is_valid(datetime.date) ? date_from_civil(datetime.date) : 0;
}

int64_t value_microseconds(Value value)
{
    DateTime datetime = datetime_from_canonical(value);

    return datetime_is_valid(&datetime) ? datetime_microseconds(&datetime) : 0;
}

void value_add_datetime(Buffer *into, TypeKind kind, int64_t microseconds)
{
    DateTime datetime = datetime_at(microseconds);

    datetime_add_canonical(into, &datetime, kind);
}

size_t value_bytes_size(Value value)
{
    if (value.size < 4)
        return 0;

    const char *end = value.bytes + value.size;
    return value.size / 4 * 3 - (end[-1] == '=') - (end[-2] == '=');
}

void value_add_bytes(Buffer *into, Value value)
{
    unsigned char *room = (unsigned char *)buffer_reserve(into, value.size);

    if (EVP_DecodeBlock(room, (const unsigned char *)value.bytes, (int)value.size) > 0)
        into->size += MIN(value_bytes_size(value), value.size);
}

Digits value_digits(Value value)
{
    const char *end = value.bytes + value.size;
    const char *point = memchr(value.bytes, '.', value.size);
    const char *first = value.bytes + is_negative(value);
    Digits digits = {0};

    while (first < end && *first == '0')
        first++;
    digits.whole = (int)((point ? point : end) - first);
    for (int place = 1; point && point + place < end && isdigit((unsigned char)point[place]);
         place++)
        if (point[place] != '0')
            digits.fraction = place;
    return digits;
}

size_t value_characters(Value value)
{
    size_t count = 0;

    for (size_t i = 0; i < value.size; i++)
        count += !is_utf8_continuation(value.bytes[i]);
    return count;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_bytes(Value a, Value b)
{
    int order = memcmp(a.bytes, b.bytes, MIN(a.size, b.size));

    return order ? order : ORDER(a.size, b.size);
}

/* With as many whole digits each, canonical numbers sort as their texts do. */
static int compare_exact_numbers(Value a, Value b)
{
    if (is_negative(a) != is_negative(b))
        return is_negative(a) ? -1 : 1;

    int a_whole = value_digits(a).whole;
    int b_whole = value_digits(b).whole;
    int order = a_whole != b_whole ? ORDER(a_whole, b_whole) : compare_bytes(a, b);
    return is_negative(a) ? -order : order;
}

static int compare_floats(double a, double b)
{
    return isnan(a) || isnan(b) ? ORDER(!!isnan(a), !!isnan(b)) : ORDER(a, b);
}

static int compare_decoded(Value a, Value b)
{
    SCOPED(buffer_release) Buffer left = {0};
    SCOPED(buffer_release) Buffer right = {0};

    value_add_bytes(&left, a);
    value_add_bytes(&right, b);
    return compare_bytes((Value){left.bytes, left.size}, (Value){right.bytes, right.size});
}

int value_compare(TypeKind kind, Value a, Value b)
{
    switch (kind) {
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
        return compare_exact_numbers(a, b);
    case TYPE_FLOAT:
        return compare_floats(value_float(a), value_float(b));
    case TYPE_BYTES:
        return compare_decoded(a, b);
    case TYPE_UNKNOWN:
    case TYPE_TEXT:
    case TYPE_BOOLEAN:
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        break; /* Their canonical texts sort as they do. */
    }
    return compare_bytes(a, b);
}

Value value_cut_text(Value value, size_t limit)
{
    if (value.size <= limit)
        return value;
    while (limit > 0 && is_utf8_continuation(value.bytes[limit]))
        limit--;
    return (Value){value.bytes, limit};
}

Excerpt value_excerpt(Value value)
{
    enum { SHOWN_BYTES = 60 };
    Value shown = value_cut_text(value, SHOWN_BYTES);
    Excerpt excerpt;
    char *start = stpcpy(excerpt.text, SENSITIVE_START "\"");
    char *out = start;

    for (size_t i = 0; i < shown.size; i++) {
        char c = shown.bytes[i];
        *out++ = isspace((unsigned char)c) ? ' ' : iscntrl((unsigned char)c) ? '?' : c;
    }
    text_repair_utf8(start, shown.size);
    stpcpy(out, shown.size < value.size ? "...\"" SENSITIVE_END : "\"" SENSITIVE_END);
    return excerpt;
}
