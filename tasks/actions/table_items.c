#include "tasks/actions/table_items.h"

#include "base/document.h"

bool table_items_read(Job *job, const json_t *list, TableItems *out, Error *err)
{
    out->count = json_array_size(list);
    out->items = arena_new(&job->arena, out->count, sizeof *out->items);
    for (size_t i = 0; i < out->count; i++) {
        TableItem *item = &out->items[i];

        item->json = json_array_get(list, i);
        item->load_id = document_text(item->json, "load_id", NULL);
        if (!table_settings_read(document_get(item->json, "table"), &job->arena, &item->table, err))
            return false;
    }
    return true;
}
