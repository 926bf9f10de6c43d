#include "tasks/rows/compared.h"

#include <float.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/text.h"
#include "tasks/rows/normalise.h"

#define UTC_SUFFIX "+00:00"

enum { MARK = '|', ENDS_VALUE = ',', IS_NULL = '-', IS_ABSENT = '?' };

static EVP_MD *sha256;

/* Looking it up for each row would take longer than the hashing. */
static void find_sha256(void)
{
    sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
}

Digest digest_of(Value text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    unsigned char bytes[DIGEST_DIGITS / 2];
    Digest digest;

    pthread_once(&once, find_sha256);
    if (!EVP_Digest(text.bytes, text.size, bytes, NULL, sha256, NULL))
        abort(); /* Out of memory. */
    text_hex(digest.text, bytes, sizeof bytes);
    return digest;
}

uint64_t digest_number(const char *digest, size_t digits)
{
    uint64_t number = 0;

    for (size_t i = 0; i < digits && digest[i]; i++)
        number =
            number << 4 | (uint64_t)(digest[i] <= '9' ? digest[i] - '0' : digest[i] - 'a' + 10);
    return number;
}

Label float_scientific(double number)
{
    return label_printf("%.*e", DBL_DECIMAL_DIG - 1, number);
}

static Value replace_by(Buffer *scratch, const char *start, const char *rest)
{
    scratch->size = 0;
    buffer_add_text(scratch, start);
    buffer_add_text(scratch, rest);
    return (Value){scratch->bytes, scratch->size};
}

static Value without_trailing_zeros(Value value)
{
    if (!memchr(value.bytes, '.', value.size))
        return value;
    while (value.bytes[value.size - 1] == '0')
        value.size--;
    value.size -= value.bytes[value.size - 1] == '.';
    return value;
}

static Value instant_text(Value value, Buffer *scratch)
{
    size_t suffix = strlen(UTC_SUFFIX);

    if (value.size < suffix || value.size >= sizeof(Label) ||
        memcmp(value.bytes + value.size - suffix, UTC_SUFFIX, suffix) != 0)
        return value;

    Value time = without_trailing_zeros((Value){value.bytes, value.size - suffix});
    return replace_by(scratch, label_printf("%.*s", (int)time.size, time.bytes).text, UTC_SUFFIX);
}

/* SQLite's column of floats may hold any text, which must not be taken for 0. */
static Value float_text(Value value, FloatWriter *write_float, Buffer *scratch)
{
    Label digits = label_printf("%.*s", (int)MIN(value.size, sizeof(Label)), value.bytes);
    char *end;
    double number = strtod(digits.text, &end);

    if (value.size == 0 || end != digits.text + value.size)
        return value;
    return replace_by(scratch, write_float(number == 0 ? 0 : number).text, "");
}

static Value text_of_kind(Value value, TypeKind kind, FloatWriter *write_float, Buffer *scratch)
{
    switch (kind) {
    case TYPE_DECIMAL:
    case TYPE_TIMESTAMP:
        return without_trailing_zeros(value);
    case TYPE_TIMESTAMPTZ:
        return instant_text(value, scratch);
    case TYPE_FLOAT:
        return float_text(value, write_float, scratch);
    case TYPE_UNKNOWN:
    case TYPE_TEXT:
    case TYPE_BYTES:
        if (value.size > COMPARED_MAX_BYTES)
            return replace_by(scratch, COMPARED_LONG_PREFIX, digest_of(value).text);
        break;
    case TYPE_INTEGER:
    case TYPE_BOOLEAN:
    case TYPE_DATE:
        break;
    }
    return value;
}

Value compared_text(Value value, TypeKind from, TypeKind to, FloatWriter *write_float,
                    Buffer *scratch)
{
    Value converted = value;
    Error unfit;

    if (!value.bytes || value_is_absent(value))
        return value;
    if (from == to || type_is_string(to))
        return text_of_kind(value, to, write_float, scratch);
    if (from == TYPE_BOOLEAN)
        converted = value_of(value_boolean(value) ? "1" : "0");
    if (!value_normalise(&converted, (ColumnType){.kind = to}, &(Spelling){0}, scratch, &unfit))
        return text_of_kind(value, TYPE_TEXT, write_float, scratch);
    return text_of_kind(converted, to, write_float, scratch);
}

void compared_row_add(Buffer *row, Value text)
{
    char *at = buffer_reserve(row, 2 * text.size + 2);

    for (size_t i = 0; i < text.size; i++) {
        *at++ = text.bytes[i];
        if (text.bytes[i] == MARK)
            *at++ = MARK;
    }
    *at++ = MARK;
    *at++ = (char)(!text.bytes ? IS_NULL : value_is_absent(text) ? IS_ABSENT : ENDS_VALUE);
    row->size = (size_t)(at - row->bytes);
}

static Value value_ended_by(char ending, const char *start, const char *end)
{
    if (ending == ENDS_VALUE)
        return (Value){start, (size_t)(end - start)};
    return ending == IS_ABSENT ? VALUE_ABSENT : (Value){0};
}

bool compared_row_split(Value row, Value *values, size_t count, Buffer *scratch)
{
    char *out = buffer_reserve(scratch, row.size);
    const char *start = out;
    size_t found = 0;
    size_t i = 0;

    for (; i + 1 < row.size && found < count; i++) {
        if (row.bytes[i] != MARK || row.bytes[++i] == MARK) {
            *out++ = row.bytes[i];
            continue;
        }
        values[found++] = value_ended_by(row.bytes[i], start, out);
        start = out;
    }
    return found == count && i == row.size;
}
