#include "tasks/actions/each_warehouse.h"

#include "base/document.h"

bool for_each_warehouse(Job *job, const json_t *items, WarehouseWork *work, Error *err)
{
    SCOPED(document_release) json_t *by_connection = json_object();
    bool succeeded = true;
    const char *connection;
    json_t *its_items;

    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);

        connection = document_text(item, "table.publish.to", "");
        if (!json_object_get(by_connection, connection))
            json_object_set_new(by_connection, connection, json_array());
        json_array_append(json_object_get(by_connection, connection), item);
    }
    json_object_foreach (by_connection, connection, its_items) {
        SCOPED(warehouse_release) Warehouse *warehouse = NULL;
        Error failure;

        if (!warehouse_open(job, connection, &warehouse, &failure) ||
            !work(warehouse, its_items, &failure)) {
            *err = failure;
            succeeded = false;
        }
    }
    return succeeded;
}
