#include "tasks/warehouses/postgres/binary.h"

#include <endian.h>
#include <string.h>

#include "tasks/rows/value.h"

/* PostgreSQL counts from 2000-01-01. */
enum { EPOCH_DAYS = 10957 };
static const int64_t epoch_microseconds = (int64_t)EPOCH_DAYS * DAY_MS * 1000;

enum { GROUP_DIGITS = 4, NUMERIC_NEGATIVE = 0x4000, NUMERIC_HEADER_WORDS = 4 };

static void add_raw(Buffer *into, const void *bytes, size_t size)
{
    if (into->capacity - into->size <= size)
        buffer_reserve(into, size);
    memcpy(into->bytes + into->size, bytes, size);
    into->size += size;
}

static void add_16(Buffer *into, int number)
{
    uint16_t bits = htobe16((uint16_t)number);

    add_raw(into, &bits, sizeof bits);
}

static void add_32(Buffer *into, int64_t number)
{
    uint32_t bits = htobe32((uint32_t)number);

    add_raw(into, &bits, sizeof bits);
}

static void add_field_64(Buffer *into, int64_t number)
{
    uint64_t bits = htobe64((uint64_t)number);

    add_32(into, sizeof bits);
    add_raw(into, &bits, sizeof bits);
}

static void add_float(Buffer *into, double number)
{
    int64_t bits;

    memcpy(&bits, &number, sizeof bits);
    add_field_64(into, bits);
}

/* Four digits from `start` on, where those beyond either end are zeros. */
static int group_at(const char *digits, int count, int start)
{
    int group = 0;

    for (int i = start; i < start + GROUP_DIGITS; i++)
        group = group * 10 + (i >= 0 && i < count ? digits[i] - '0' : 0);
    return group;
}

/* Groups of four digits, counted outwards from the point. The server strips those that are zero. */
static void add_decimal(Buffer *into, Value value)
{
    bool is_negative = value.bytes[0] == '-';
    const char *whole = value.bytes + is_negative;
    const char *end = value.bytes + value.size;
    const char *point = memchr(whole, '.', end - whole);
    int whole_digits = (int)((point ? point : end) - whole);
    int scale = point ? (int)(end - point - 1) : 0;
    int whole_groups = howmany(whole_digits, GROUP_DIGITS);
    int groups = whole_groups + howmany(scale, GROUP_DIGITS);

    add_32(into, (NUMERIC_HEADER_WORDS + groups) * (int)sizeof(int16_t));
    add_16(into, groups);
    add_16(into, whole_groups - 1);
    add_16(into, is_negative ? NUMERIC_NEGATIVE : 0);
    add_16(into, scale);
    for (int i = whole_groups; i > 0; i--)
        add_16(into, group_at(whole, whole_digits, whole_digits - i * GROUP_DIGITS));
    for (int start = 0; start < scale; start += GROUP_DIGITS)
        add_16(into, group_at(point + 1, scale, start));
}

static void add_field(Buffer *into, TypeKind kind, Value value)
{
    switch (kind) {
    case TYPE_INTEGER:
        add_field_64(into, value_integer(value));
        break;
    case TYPE_DECIMAL:
        add_decimal(into, value);
        break;
    case TYPE_FLOAT:
        add_float(into, value_float(value));
        break;
    case TYPE_BOOLEAN:
        add_32(into, 1);
        buffer_add_char(into, value_boolean(value));
        break;
    case TYPE_DATE:
        add_32(into, sizeof(int32_t));
        add_32(into, value_days(value) - EPOCH_DAYS);
        break;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        add_field_64(into, value_microseconds(value) - epoch_microseconds);
        break;
    case TYPE_BYTES:
        add_32(into, (int64_t)value_bytes_size(value));
        value_add_bytes(into, value);
        break;
    case TYPE_TEXT:
    case TYPE_UNKNOWN:

        add_32(into, (int64_t)value.size);
        add_raw(into, value.bytes, value.size);
        break;
    }
}

void binary_add_header(Buffer *into)
{
    static const char signature[] = "PGCOPY\n\377\r\n";

    add_raw(into, signature, sizeof signature);
    add_32(into, 0); /* Flags */
    add_32(into, 0); /* The length of the header's extension */
}

void binary_add_row(Buffer *into, const Schema *schema, const Value *row)
{
    add_16(into, (int)schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        if (row[i].bytes)
            add_field(into, schema->columns[i].type.kind, row[i]);
        else
            add_32(into, -1);
    }
}

void binary_add_trailer(Buffer *into)
{
    add_16(into, -1);
}
