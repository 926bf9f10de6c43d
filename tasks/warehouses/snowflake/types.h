/* Nightjar's types as Snowflake's, and back. */
#pragma once

#include "tasks/warehouses/warehouse.h"

enum { MOST_TEXT_BYTES = 134217728, MOST_BINARY_BYTES = 67108864 };

/* As Dialect's. */
const char *snowflake_type_name(Arena *arena, ColumnType type);

/* An integer or a decimal as the NUMBER that holds it: a decimal with fixed digits. */
ColumnType snowflake_number_type(ColumnType type);

/* `declared` is as DESCRIBE TABLE gives it, such as "NUMBER(12,2)". */
ColumnType snowflake_type_of(const char *declared);

/* The first number in its brackets: a length, or a timestamp's fraction digits. Otherwise 0. */
int snowflake_type_size(const char *declared);
