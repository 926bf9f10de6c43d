#include "tasks/warehouses/warehouse.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/document.h"
#include "nightjar/connector.h"
#include "tasks/drivers.h"

bool warehouse_open(Job *job, const char *connection, Warehouse **out, Error *err)
{
    Connection resolved;

    if (!connection_resolve(job, connection, &resolved, err))
        return false;

    const WarehouseDriver *driver = drivers_for(resolved.url).warehouse;
    if (!driver)
        return error_set(err, ERROR_CONFIG, "connection %s: %s is not a kind of warehouse",
                         connection, resolved.scheme);

    *out = arena_new(&job->arena, 1, driver->size);
    **out = (Warehouse){driver, job, &job->arena, resolved};
    return driver->open(*out, err) || error_prefix(err, "connection %s", connection);
}

bool warehouse_open_for(Job *job, const json_t *settings, Warehouse **out, Error *err)
{
    return warehouse_open(job, document_text(settings, "publish.to", ""), out, err);
}

bool warehouse_fetches_parts(const Warehouse *warehouse)
{
    return connector_fetches_parts(connector_of(warehouse->connection.url));
}

void warehouse_release(Warehouse **warehouse)
{
    if (*warehouse)
        (*warehouse)->driver->close(*warehouse);
    *warehouse = NULL;
}

const char *warehouse_column_definitions(Warehouse *warehouse, const Schema *schema)
{
    const Dialect *dialect = warehouse->driver->dialect;
    SCOPED(buffer_release) Buffer list = {0};

    for (size_t i = 0; i < schema->count; i++) {
        buffer_printf(&list, "%s%s %s", i > 0 ? ", " : "",
                      dialect->quote_name(warehouse->arena, schema->columns[i].name),
                      dialect->type_name(warehouse->arena, schema->columns[i].type));
    }
    return arena_copy(warehouse->arena, buffer_text(&list));
}

const char **rows_add(Arena *arena, Rows *rows)
{
    rows->cells = arena_extend(arena, rows->cells, rows->count, rows->width * sizeof *rows->cells);
    return &rows->cells[rows->count++ * rows->width];
}

const char *rows_text(const Rows *rows, size_t row, size_t column)
{
    return rows->cells[row * rows->width + column];
}

int64_t rows_integer(const Rows *rows, size_t row, size_t column)
{
    const char *text = rows_text(rows, row, column);

    return text ? strtoll(text, NULL, 10) : 0;
}
