/* A Dag as text, so that a run keeps the graph it started with whatever becomes of the file. */
#pragma once

#include "engine/dag/dag.h"

/* Versioned, without secrets, and equal for equal graphs. It is borrowed from the Dag, and free. */
const char *dag_freeze(const Dag *dag);

/* The result has no secrets. Text from a later version is an ERROR_CONFIG. */
bool dag_thaw(const char *frozen, Dag **out, Error *err);

/* Gives `dag` copies of the secrets of `current`, a fresh load of the same file. */
void dag_take_secrets(Dag *dag, const Dag *current);

/* A table with `extract.tables` stands for many, and cannot run until it is expanded. */
bool dag_table_is_pattern(const DagTable *table);

/* A new Dag, secrets included, in which each pattern has become its tables. `listings` are as in
 * listing.h, with final names. A pattern
 * with no listing stays. What came after a pattern comes after all of its tables, and a table that
 * the file names itself is left as it is. */
bool dag_expand(const Dag *dag, const json_t *listings, Dag **out, Error *err);
