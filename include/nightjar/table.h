/* The words that the engine and its tasks share about a table. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/units.h"
#include "nightjar/mode.h"

typedef enum { STEP_EXTRACT, STEP_TRANSFER, STEP_STAGE, STEP_VALIDATE, STEP_PUBLISH } Step;
enum { STEP_COUNT = STEP_PUBLISH + 1 };

const char *step_name(Step step);
bool step_named(const char *name, Step *out);

typedef enum {
    TYPE_UNKNOWN, /* The source does not say, as in a CSV file. Never reaches a manifest. */
    TYPE_TEXT,
    TYPE_INTEGER,
    TYPE_DECIMAL,
    TYPE_FLOAT,
    TYPE_BOOLEAN,
    TYPE_DATE,
    TYPE_TIMESTAMP,
    TYPE_TIMESTAMPTZ,
    TYPE_BYTES,
} TypeKind;

enum { DECIMAL_MAX_PRECISION = 76 };

typedef struct {
    TypeKind kind;
    int precision; /* Of a decimal. 0 means any digits at any scale, like Oracle's bare NUMBER. */
    int scale;
} ColumnType;

/* Reads "integer", "decimal(12,2)", "decimal" and so on, in any letter case. */
bool column_type_parse(const char *text, ColumnType *out, Error *err);
Label column_type_label(ColumnType type);
