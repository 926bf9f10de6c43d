#include "tasks/formats/json_lines/event_field.h"

#include <openssl/bn.h>
#include <stdlib.h>
#include <string.h>

#include "base/document.h"
#include "base/text.h"
#include "tasks/rows/changes/json_span.h"
#include "tasks/rows/normalise.h"
#include "tasks/rows/value.h"

enum { LONGEST_DECIMAL_BYTES = 1024, BITS_PER_BYTE = 8 };

/* The years 1 to 9999, in microseconds since 1970. */
#define EARLIEST_US INT64_C(-62135596800000000)
#define LATEST_US INT64_C(253402300799999999)

typedef struct {
    const char *name; /* Of a logical type, or a value of changes.time_unit. */
    TypeKind kind;
    int64_t microseconds; /* For every `count`. */
    int64_t count;
} TimeUnit;

static const TimeUnit time_units[] = {
    {"io.debezium.time.Date", TYPE_DATE, INT64_C(86400000000), 1},
    {"org.apache.kafka.connect.data.Date", TYPE_DATE, INT64_C(86400000000), 1},
    {"io.debezium.time.Timestamp", TYPE_TIMESTAMP, 1000, 1},
    {"org.apache.kafka.connect.data.Timestamp", TYPE_TIMESTAMP, 1000, 1},
    {"io.debezium.time.MicroTimestamp", TYPE_TIMESTAMP, 1, 1},
    {"io.debezium.time.NanoTimestamp", TYPE_TIMESTAMP, 1, 1000},
};

static const TimeUnit declared_units[] = {
    [EPOCH_UNIT_MS] = {"ms", TYPE_TIMESTAMP, 1000, 1},
    [EPOCH_UNIT_US] = {"us", TYPE_TIMESTAMP, 1, 1},
    [EPOCH_UNIT_NS] = {"ns", TYPE_TIMESTAMP, 1, 1000},
};

/* In a text, in bytes, and in an array of texts. */
static const char *const placeholders[] = {
    "\"__debezium_unavailable_value\"",
    "\"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==\"",
    "[\"__debezium_unavailable_value\"]",
};

static bool is_placeholder(Value span)
{
    for (size_t i = 0; i < COUNT_OF(placeholders); i++) {
        if (value_compare(TYPE_TEXT, span, value_of(placeholders[i])) == 0)
            return true;
    }
    return false;
}

static const TimeUnit *unit_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(time_units); i++) {
        if (text_equal(time_units[i].name, name))
            return &time_units[i];
    }
    return NULL;
}

static bool decode_time(const EventField *field, const TimeUnit *unit, Buffer *room, Value *out,
                        Error *err)
{
    Label digits = label_printf("%.*s", (int)field->span.size, field->span.bytes);
    int64_t count;
    int64_t us;

    if (!unit->name)
        return error_set(
            err, ERROR_DATA,
            "%s is a time whose unit is unknown; set changes.time_unit to ms, us or ns",
            value_excerpt(field->span).text);
    if (!text_to_integer(digits.text, &count) || count % unit->count != 0 ||
        __builtin_mul_overflow(count / unit->count, unit->microseconds, &us) || us < EARLIEST_US ||
        us > LATEST_US)
        return error_set(err, ERROR_DATA,
                         "%s (%s) is not a whole microsecond of the years 1 to 9999",
                         value_excerpt(field->span).text, unit->name);
    room->size = 0;
    value_add_datetime(room, field->kind == TYPE_TIMESTAMPTZ ? field->kind : unit->kind, us);
    *out = (Value){room->bytes, room->size};
    return true;
}

/* Of a big-endian two's complement number. */
static void add_digits(Buffer *into, const Buffer *bytes)
{
    BIGNUM *number = BN_bin2bn((const unsigned char *)bytes->bytes, (int)bytes->size, NULL);
    BIGNUM *wrap = BN_new();

    if (!number || !wrap)
        abort();
    if ((signed char)bytes->bytes[0] < 0) {
        BN_set_bit(wrap, (int)bytes->size * BITS_PER_BYTE);
        BN_sub(number, number, wrap);
    }

    char *digits = BN_bn2dec(number);

    buffer_add_text(into, digits);
    OPENSSL_free(digits);
    BN_free(wrap);
    BN_free(number);
}

static bool decode_decimal(Value base64, Value scale, Buffer *room, Value *out, Error *err)
{
    SCOPED(buffer_release) Buffer bytes = {0};
    SCOPED(buffer_release) Buffer scratch = {0};
    SCOPED(buffer_release) Buffer text = {0};

    if (!base64.bytes || !scale.bytes || base64.size == 0 || base64.size > LONGEST_DECIMAL_BYTES)
        return error_set(err, ERROR_DATA, "a decimal needs a scale, and its digits in base64");
    if (!value_normalise(&base64, (ColumnType){.kind = TYPE_BYTES}, &(Spelling){.format = "base64"},
                         &scratch, err) ||
        !value_normalise(&scale, (ColumnType){.kind = TYPE_INTEGER}, &(Spelling){0}, &text, err))
        return false;

    int exponent = -(int16_t)value_integer(scale);

    value_add_bytes(&bytes, base64);
    text.size = 0;
    add_digits(&text, &bytes);
    buffer_printf(&text, "E%d", exponent);

    Value number = {text.bytes, text.size};

    if (!value_normalise(&number, (ColumnType){.kind = TYPE_DECIMAL}, &(Spelling){0}, &scratch,
                         err))
        return false;
    room->size = 0;
    buffer_add(room, number.bytes, number.size);
    *out = (Value){room->bytes, room->size};
    return true;
}

static bool decode_number(const EventField *field, const char *logical_type, Buffer *room,
                          Value *out, Error *err)
{
    const TimeUnit *unit = unit_named(logical_type);

    if (unit)
        return decode_time(field, unit, room, out, err);
    switch (field->kind) {
    case TYPE_DATE:
        return decode_time(field, &time_units[0], room, out, err);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return decode_time(field, &declared_units[field->time_unit], room, out, err);
    case TYPE_UNKNOWN:
    case TYPE_TEXT:
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
    case TYPE_FLOAT:
    case TYPE_BOOLEAN:
    case TYPE_BYTES:
        break;
    }
    return true;
}

bool event_field_value(const EventField *field, Buffer *room, Value *out, Error *err)
{
    const char *logical_type = document_text(field->schema, "name", NULL);
    Value span = field->span;

    *out = !span.bytes || is_placeholder(span) ? VALUE_ABSENT : json_span_text(span, room);
    if (!out->bytes || value_is_absent(*out))
        return true;
    if (json_span_is_number(span))
        return decode_number(field, logical_type, room, out, err);
    if (text_equal(logical_type, "org.apache.kafka.connect.data.Decimal"))
        return decode_decimal(
            *out, value_of(document_text(field->schema, "parameters.scale", NULL)), room, out, err);
    if (json_span_is_object(span) &&
        (field->kind == TYPE_DECIMAL || field->kind == TYPE_INTEGER ||
         text_equal(logical_type, "io.debezium.data.VariableScaleDecimal")))
        return decode_decimal(json_span_text(json_span_get(span, "value"), room),
                              json_span_get(span, "scale"), room, out, err);
    return true;
}
