#include "tasks/rows/changes/watermark.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/document.h"
#include "tasks/rows/value.h"

/* Past this many changes at one position, the rest would be applied again if they were resent. */
enum { MAX_HASHES = 200 };

void watermark_open(Watermark *watermark, const json_t *sync_state, TextList order_by)
{
    json_t *columns = json_array();
    const json_t *saved = document_get(sync_state, "changes");

    for (size_t i = 0; i < order_by.count; i++)
        json_array_append_new(columns, json_string(order_by.items[i]));
    if (!json_equal(document_get(saved, "order_by"), columns))
        saved = NULL;
    *watermark = (Watermark){
        .order_by = columns,
        .last_position = value_of(document_text(saved, "position", "")),
        .last_hashes = document_get(saved, "hashes"),
    };
    watermark->hashes =
        watermark->last_hashes ? json_deep_copy(watermark->last_hashes) : json_object();
    buffer_add(&watermark->position, watermark->last_position.bytes, watermark->last_position.size);
}

bool watermark_admit(Watermark *watermark, Value position, Value change)
{
    Label hash = label_printf("%016" PRIx64, XXH3_64bits(change.bytes, change.size));
    int order = value_compare(TYPE_TEXT, position, watermark->last_position);

    if (order < 0 || (order == 0 && json_object_get(watermark->last_hashes, hash.text)))
        return false;
    if (value_compare(TYPE_TEXT, position, value_of(buffer_text(&watermark->position))) > 0) {
        watermark->position.size = 0;
        buffer_add(&watermark->position, position.bytes, position.size);
        json_object_clear(watermark->hashes);
    }
    if (json_object_size(watermark->hashes) < MAX_HASHES)
        json_object_set_new(watermark->hashes, hash.text, json_true());
    return true;
}

void watermark_save(Watermark *watermark, json_t *sync_state)
{
    json_object_set_new(sync_state, "changes",
                        json_pack("{s:O, s:s, s:O}", "order_by", watermark->order_by, "position",
                                  buffer_text(&watermark->position), "hashes", watermark->hashes));
}

void watermark_release(Watermark *watermark)
{
    buffer_release(&watermark->position);
    document_release(&watermark->order_by);
    document_release(&watermark->hashes);
}
