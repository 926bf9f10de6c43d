/* How far into its log a target has come, so that changes which are delivered again are skipped.
 * The mark is a position, and the hashes of the changes at it, since several may share one. It
 * travels in the manifest's `sync_state`. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "nightjar/settings.h"
#include "tasks/rows/row.h"

typedef struct {
    json_t *order_by;
    Value last_position; /* Of the published loads; empty if there is none. */
    const json_t *last_hashes;
    Buffer position; /* Counting tonight. */
    json_t *hashes;
} Watermark;

/* A mark that was made with another order_by is ignored. `sync_state` outlives the mark. */
void watermark_open(Watermark *mark, const json_t *sync_state, TextList order_by);

/* Takes tonight's changes in log order. False for one that a published load has dealt with. */
bool watermark_admit(Watermark *mark, Value position, Value change);

void watermark_save(Watermark *mark, json_t *sync_state);
void watermark_release(Watermark *mark);
