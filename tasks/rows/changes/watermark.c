#include "tasks/rows/changes/watermark.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/document.h"
#include "tasks/rows/value.h"

/* Past this many changes at one position, the rest would be applied again if they were resent. */
enum { MAX_HASHES = 200 };

void watermark_open(Watermark *mark, const json_t *sync_state, TextList order_by)
{
    json_t *columns = json_array();
    const json_t *saved = document_get(sync_state, "changes");

    for (size_t i = 0; i < order_by.count; i++)
        json_array_append_new(columns, json_string(order_by.items[i]));
    if (!json_equal(document_get(saved, "order_by"), columns))
        saved = NULL;
    *mark = (Watermark){
        .order_by = columns,
        .last_position = value_of(document_text(saved, "position", "")),
        .last_hashes = document_get(saved, "hashes"),
    };
    mark->hashes = mark->last_hashes ? json_deep_copy(mark->last_hashes) : json_object();
    buffer_add(&mark->position, mark->last_position.bytes, mark->last_position.size);
}

bool watermark_admit(Watermark *mark, Value position, Value change)
{
    Label hash = label_printf("%016" PRIx64, XXH3_64bits(change.bytes, change.size));
    int order = value_compare(TYPE_TEXT, position, mark->last_position);

    if (order < 0 || (order == 0 && json_object_get(mark->last_hashes, hash.text)))
        return false;
    if (value_compare(TYPE_TEXT, position, value_of(buffer_text(&mark->position))) > 0) {
        mark->position.size = 0;
        buffer_add(&mark->position, position.bytes, position.size);
        json_object_clear(mark->hashes);
    }
    if (json_object_size(mark->hashes) < MAX_HASHES)
        json_object_set_new(mark->hashes, hash.text, json_true());
    return true;
}

void watermark_save(Watermark *mark, json_t *sync_state)
{
    json_object_set_new(sync_state, "changes",
                        json_pack("{s:O, s:s, s:O}", "order_by", mark->order_by, "position",
                                  buffer_text(&mark->position), "hashes", mark->hashes));
}

void watermark_release(Watermark *mark)
{
    buffer_release(&mark->position);
    document_release(&mark->order_by);
    document_release(&mark->hashes);
}
