#include "tasks/actions/each_warehouse.h"

#include "base/text.h"
#include "tasks/warehouses/open.h"

static bool is_published_to(TableItem item, const char *connection)
{
    return text_equal(item.table->publish.to, connection);
}

static size_t first_published_to(TableItems tables, const char *connection)
{
    size_t first = 0;

    while (!is_published_to(tables.items[first], connection))
        first++;
    return first;
}

static bool work_on(Job *job, const char *connection, TableItems tables, WarehouseWork *work,
                    Error *err)
{
    SCOPED(warehouse_release) Warehouse *warehouse = NULL;
    TableItems own = {arena_new(&job->arena, tables.count, sizeof(TableItem)), 0};

    for (size_t i = 0; i < tables.count; i++) {
        if (is_published_to(tables.items[i], connection))
            own.items[own.count++] = tables.items[i];
    }
    return warehouse_open(job, connection, &warehouse, err) && work(warehouse, own, err);
}

bool for_each_warehouse(Job *job, TableItems tables, WarehouseWork *work, Error *err)
{
    bool succeeded = true;

    for (size_t i = 0; i < tables.count; i++) {
        const char *connection = tables.items[i].table->publish.to;
        Error failure;

        if (first_published_to(tables, connection) == i &&
            !work_on(job, connection, tables, work, &failure)) {
            *err = failure;
            succeeded = false;
        }
    }
    return succeeded;
}
