#include <ctype.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "base/text.h"
#include "base/value_format.h"
#include "tasks/rows/normalise/types.h"
#include "tasks/rows/value.h"

static Value encode(Value bytes, Buffer *scratch)
{
    char *room = buffer_reserve(scratch, (bytes.size + 2) / 3 * 4);
    int size =
        EVP_EncodeBlock((unsigned char *)room, (const unsigned char *)bytes.bytes, (int)bytes.size);

    return (Value){room, (size_t)size};
}

static bool from_hex(Value *value, Rest digits, Buffer *scratch, Error *err)
{
    SCOPED(buffer_release) Buffer bytes = {0};

    buffer_reserve(&bytes, value->size / 2);
    for (; digits.at < digits.end; digits.at += 2) {
        int high = OPENSSL_hexchar2int((unsigned char)digits.at[0]);
        int low =
            digits.at + 1 < digits.end ? OPENSSL_hexchar2int((unsigned char)digits.at[1]) : -1;

        if (high < 0 || low < 0)
            return value_refuse(err, *value, "is not pairs of hexadecimal digits");
        bytes.bytes[bytes.size++] = (char)(high << 4 | low);
    }
    *value = encode((Value){bytes.bytes, bytes.size}, scratch);
    return true;
}

/* Bits beyond the last byte must be zero, or one run of bytes would have several texts. */
static bool is_base64(Value value)
{
    static const char *const may_precede_padding[] = {NULL, "AEIMQUYcgkosw048", "AQgw"};

    if (value.size % 4 != 0)
        return false;

    size_t padding = value.size / 4 * 3 - value_bytes_size(value);
    size_t size = value.size - padding;
    for (size_t i = 0; i < size; i++)
        if (!isalnum((unsigned char)value.bytes[i]) && value.bytes[i] != '+' &&
            value.bytes[i] != '/')
            return false;
    return padding == 0 || (value.bytes[value.size - 1] == '=' &&
                            strchr(may_precede_padding[padding], value.bytes[size - 1]));
}

bool normalise_bytes(Value *value, ColumnType type, const Spelling *spelling, Buffer *scratch,
                     Error *err)
{
    const char *format = spelling->format;
    Rest rest = rest_of(*value);

    if (text_equal(format, "raw")) {
        *value = encode(*value, scratch);
        return true;
    }
    if (text_equal(format, "hex")) {
        if (!rest_take_text(&rest, "0x"))
            rest_take_text(&rest, "\\x");
        return from_hex(value, rest, scratch, err);
    }
    if (format && !format_check(format, type.kind, err))
        return false;
    if (!format && rest_take_text(&rest, "\\x"))
        return from_hex(value, rest, scratch, err);
    return is_base64(*value) ||
           value_refuse(err, *value, "is not base64; the column's format may also be hex or raw");
}
