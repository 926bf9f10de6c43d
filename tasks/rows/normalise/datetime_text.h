/* Dates and times as they are written: in a form that has one reading, or after a picture. */
#pragma once

#include "tasks/rows/datetime.h"
#include "tasks/rows/normalise/types.h"

typedef struct {
    DateTime datetime;
    bool is_too_fine; /* It has digits other than 0 past the microseconds. */
    bool has_offset;
    int offset_seconds; /* Ahead of UTC. */
} WrittenDateTime;

/* Neither checks that the fields make a real date. */
bool datetime_read_unambiguous(Value value, WrittenDateTime *out);
bool datetime_read_formatted(Value value, const char *picture, WrittenDateTime *out);

/* Whether a picture has a year, a month and a day. */
bool datetime_picture_is_complete(const char *picture);
