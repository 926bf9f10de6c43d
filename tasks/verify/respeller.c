#include "tasks/verify/respeller.h"

#include "base/text.h"
#include "tasks/verify/table_rows.h"
#include "tasks/warehouses/sql.h"

enum { BATCH_ROWS = 2000, BATCH_BYTES = 2 * MIB };

/* NULL if the column takes no text. One that it would cut or round keeps the source's spelling. */
static const char *stored_text(Warehouse *warehouse, const TableColumn *column)
{
    Conversion conversion = {.value = "s.given"};

    if (!warehouse->driver->dialect->convert(warehouse->arena, (ColumnType){.kind = TYPE_TEXT},
                                             column, &conversion))
        return NULL;
    return sql_format(warehouse, "CASE WHEN %s THEN %s ELSE s.given END",
                      conversion.is_exact ? conversion.is_exact : "TRUE",
                      table_value_text(warehouse, conversion.value, column, TYPE_TEXT));
}

static bool respell_column(Respeller *respeller, size_t index, Error *err)
{
    Warehouse *warehouse = respeller->warehouse;
    const TableColumn *column = respeller->layout->columns[index].target;
    const char *stored = stored_text(warehouse, column);
    SCOPED(buffer_release) Buffer list = {0};
    Rows answers;

    for (size_t i = 0; i < respeller->count; i++) {
        Value given = respeller->rows[i][index];

        if (given.bytes && !value_is_absent(given) &&
            !text_starts_with(given.bytes, COMPARED_LONG_PREFIX))
            sql_list_add(&list, ", ", "(%zu, %s)", i, sql_text(warehouse, given.bytes));
    }
    if (!stored || list.size == 0)
        return true;

    const char *sql =
        sql_format(warehouse, "SELECT s.place, %s FROM (VALUES %s) AS s (place, given)", stored,
                   buffer_text(&list));
    if (!warehouse->driver->query(warehouse, sql, &answers, err))
        return error_prefix(err, "column %s is %s in the target", column->name, column->declared);
    for (size_t i = 0; i < answers.count; i++) {
        size_t place = (size_t)rows_integer(&answers, i, 0) % respeller->count;

        respeller->rows[place][index] = value_of(rows_text(&answers, i, 1));
    }
    return true;
}

/* The queries and their answers last only as long as the batch. */
static bool respell_batch(Respeller *respeller, Error *err)
{
    Warehouse *warehouse = respeller->warehouse;
    Arena *lasting = warehouse->arena;
    bool succeeded = true;

    warehouse->arena = &respeller->batch;
    for (size_t i = 0; succeeded && i < respeller->layout->count; i++) {
        if (respeller->layout->columns[i].is_respelled)
            succeeded = respell_column(respeller, i, err);
    }
    warehouse->arena = lasting;
    return succeeded;
}

bool respeller_flush(Respeller *respeller, Error *err)
{
    if (!respell_batch(respeller, err))
        return false;
    for (size_t i = 0; i < respeller->count; i++) {
        if (!respeller->into->put(respeller->into, respeller->rows[i], err))
            return false;
    }
    respeller_release(respeller);
    return true;
}

static bool take_row(RowSink *sink, const Value *row, Error *err)
{
    Respeller *respeller = (Respeller *)sink;
    size_t width = respeller->layout->count + 1;
    Value *copy = arena_new(&respeller->batch, width, sizeof *copy);

    for (size_t i = 0; i < width; i++) {
        copy[i] = row[i];
        if (row[i].bytes && !value_is_absent(row[i]))
            copy[i].bytes = arena_copy_bytes(&respeller->batch, row[i].bytes, row[i].size);
        respeller->bytes += sizeof *copy + row[i].size;
    }
    respeller->rows =
        arena_extend(&respeller->batch, respeller->rows, respeller->count, sizeof(Value *));
    respeller->rows[respeller->count++] = copy;
    return (respeller->count < BATCH_ROWS && respeller->bytes < BATCH_BYTES) ||
           respeller_flush(respeller, err);
}

RowSink *respeller_open(Respeller *respeller, Warehouse *warehouse, const Layout *layout,
                        RowSink *into)
{
    *respeller =
        (Respeller){.sink.put = take_row, .warehouse = warehouse, .layout = layout, .into = into};
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->columns[i].is_respelled)
            return &respeller->sink;
    }
    return into;
}

void respeller_release(Respeller *respeller)
{
    arena_release(&respeller->batch);
    respeller->rows = NULL;
    respeller->count = 0;
    respeller->bytes = 0;
}
