/* The nights on which a table is due: its `days`, less the holidays in its `calendar`. */
#pragma once

#include "engine/dag/dag.h"

/* NULL if the table is due on the night of `date`; otherwise why not, as a static string: "not due
 * on Saturdays", "not due on a holiday". */
const char *calendar_why_not_due(const Dag *dag, const DagTable *table, Date date);
