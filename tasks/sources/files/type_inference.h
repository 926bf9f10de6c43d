/* Finds a type that holds every value of a column, without changing what any of them says. */
#pragma once

#include "tasks/rows/normalise.h"

/* A zeroed one is ready. */
typedef struct {
    unsigned ruled_out; /* A bit for each candidate. */
    bool has_values;
    int whole_digits;
    int fraction_digits;
} TypeInference;

void type_inference_add(TypeInference *inference, Value value, Buffer *scratch);

typedef struct {
    ColumnType type;
    const char *format; /* May be NULL. */
    const char *remark; /* May be NULL. */
} InferredType;

InferredType type_inference_result(const TypeInference *inference);
