#include "tasks/warehouses/warehouse.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "nightjar/connector.h"

bool warehouse_fetches_parts(const Warehouse *warehouse)
{
    return connector_fetches_parts(warehouse->connection.connector);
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
