/* One mistake in a DAG file. */
#pragma once

typedef struct {
    const char *file; /* As it was given, or as an `include` leads to it from there. */
    int line;         /* From 1, as is the column. */
    int column;
    const char *message; /* Never holds a secret. */
} Diagnostic;
