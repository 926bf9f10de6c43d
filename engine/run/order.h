/* Keeps the nights of a DAG in order. With `overlap: wait`, a run waits as a whole for the engine's
 * earlier runs. And a table whose load builds on the last waits for that one, in any engine. */
#pragma once

#include "engine/run/core/run.h"

/* Each night's load holds changes that no later one repeats, so no night may be left out. */
bool order_table_is_feed(const DagTable *table);

/* Makes tasks wait, or go on, as the earlier nights now stand. */
void order_review(Engine *engine);

/* Adds a sentence to `warnings` if the table is a feed and the night before never ran. */
void order_warn_of_gap(const Run *run, const DagTable *table, json_t *warnings);
