/* What a driver supplies so that its warehouse can hash its own rows: the SQL for the texts and the
 * digests of tasks/rows/compared.h. A float whose text differs from `write_float`'s costs traffic,
 * and is still compared correctly. */
#pragma once

#include "tasks/rows/compared.h"
#include "tasks/warehouses/warehouse.h"

/* The digits of a row's digest that are summed: 60 bits, which every warehouse's integers hold. */
enum { SUMMED_DIGITS = 15 };

struct ComparisonDialect {
    /* The text of `value`, which is in `column` and is compared as a `kind`, at its full length;
     * NULL for NULL. */
    const char *(*text)(Arena *arena, const char *value, const TableColumn *column, TypeKind kind);
    FloatWriter *write_float;

    /* Each of these is an expression with %s for its argument. */
    const char *byte_length; /* Of a text. */
    const char *digest;      /* Of a text. */
    const char *sum_of_hex;  /* Aggregates texts of SUMMED_DIGITS; right modulo 2^64. */

    /* Ends a subquery, so that a column is computed once however often it is used. */
    const char *evaluate_once;

    /* How many keys one query may list, at 15 bytes each. */
    size_t max_listed_keys;

    /* A column of an unknown type keeps each value as the kind that it was given. */
    bool keeps_given_kinds;

    /* Optional: whether the column keeps a text in a spelling of its own, as jsonb and char(n) do.
     * The warehouse must then take a VALUES list in FROM. */
    bool (*respells)(const TableColumn *column);
};
