/* A change's place in its log, as text that sorts by its bytes. Logs number their entries in
 * decimal or hexadecimal, padded or not, and files seldom declare which, so one rule covers them
 * all. A JSON array goes item by item, and anything else is cut at each slash. A piece that is a
 * time goes by its instant, with every digit of its fraction. Any other is cut at each colon,
 * and goes first by its length up to a full stop, leading zeros aside, then by its characters. So
 * 9 < 10, 0/FF < 0/100, 1.25 < 1.5, and bin.3:99 < bin.3:100. */
#pragma once

#include "base/buffer.h"
#include "tasks/rows/row.h"

/* How a column's values are written, and so how they compare: "[" for an array, then for each piece
 * "t" for a time, "n" for anything else, or "?" while only nulls were seen. It starts empty. */
typedef struct {
    char text[16];
} PositionForm;

/* Appends one of the values that order changes, and refines its column's `form`. A value of another
 * form is an ERROR_DATA, as are NULL, a negative number, and a date that ends with its year. */
bool position_add(Buffer *position, Value value, PositionForm *form, Error *err);

bool position_starts_with_time(Value position);

/* Appends the present text of a position that version 1 of the watermark holds. That kept leading
 * zeros, and took a time for text if it was finer than a microsecond or within an array. */
void position_upgrade(Buffer *position, const char *stored);
