/* From a field of a change event to a value's text, undoing the encodings of Debezium and Kafka
 * Connect: times as counts since 1970, decimals as base64, and a placeholder for what is unchanged.
 */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "nightjar/settings.h"
#include "tasks/rows/row.h"

typedef struct {
    Value span;
    const json_t *schema; /* The field's, if the event came with one; or NULL. */
    TypeKind kind;        /* Of its column. */
    EpochUnit time_unit;  /* For a number that comes without a logical type. */
} EventField;

/* `*out` may borrow from the span or from `room`. */
bool event_field_value(const EventField *field, Buffer *room, Value *out, Error *err);
