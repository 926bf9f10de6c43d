/* A table's or a column's name as a person writes it for a database: sales."Order Lines". */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    char *text; /* Without its quotes. */
    bool is_quoted;
} SqlNamePart;

typedef struct {
    SqlNamePart *parts;
    size_t count;
} SqlName;

/* How much of `text` needs no quotes. */
size_t sql_bare_name_length(const char *text);

/* A part may stand in double quotes, or in `quote`. False for anything but a name. */
bool sql_name_parse(const char *written, char quote, Arena *arena, SqlName *out);

/* Whether `written` will do for extract.table. */
bool sql_table_name_check(const char *written, char quote, Error *err);
