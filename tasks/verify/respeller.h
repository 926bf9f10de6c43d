/* A column such as jsonb or uuid keeps a text in a spelling of its own. This sink asks the target's
 * warehouse, in batches, what the source's texts become there, and passes the rows on with those.
 */
#pragma once

#include "tasks/verify/layout.h"

typedef struct {
    RowSink sink;
    Warehouse *warehouse;
    const Layout *layout;
    RowSink *into;

    Arena batch;
    Value **rows;
    size_t count;
    size_t bytes;
} Respeller;

/* Returns the sink to put the rows into, which is `into` if no column needs this. */
RowSink *respeller_open(Respeller *respeller, Warehouse *warehouse, const Layout *layout,
                        RowSink *into);

/* Passes on the rows that are waiting. */
bool respeller_flush(Respeller *respeller, Error *err);

void respeller_release(Respeller *respeller);
