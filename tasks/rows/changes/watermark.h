/* How far into its log a target has come, so that changes which are delivered again are skipped.
 * The watermark is a position, and the hashes of the changes at it, since several may share one. It
 * travels in the manifest's `sync_state`. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "nightjar/settings.h"
#include "tasks/rows/changes/position.h"
#include "tasks/rows/row.h"

typedef struct {
    json_t *order_by;
    PositionForm *forms;    /* Of each of those columns, counting tonight. */
    bool has_unknown_forms; /* Version 1 did not record them. */
    Buffer upgraded;
    Value last_position; /* Of the published loads; empty if there is none. */
    const json_t *last_hashes;
    Buffer position; /* Counting tonight. */
    json_t *hashes;
} Watermark;

/* A watermark that was made with another order_by is ignored. `sync_state` outlives it. */
void watermark_open(Watermark *watermark, const json_t *sync_state, TextList order_by);

/* Refuses a position that cannot be compared with a watermark of version 1. With a later one,
 * position_add has done so, given `forms`. */
bool watermark_check(const Watermark *watermark, Value position, Error *err);

/* Takes tonight's changes in log order. False for one that a published load has dealt with. */
bool watermark_admit(Watermark *watermark, Value position, Value change);

void watermark_save(Watermark *watermark, json_t *sync_state);
void watermark_release(Watermark *watermark);
