#include "tasks/verify/layout.h"

#include "tasks/rows/schema.h"
#include "tasks/warehouses/sql.h"

TypeKind layout_kind_of(const Warehouse *warehouse, const TableColumn *column, TypeKind given)
{
    if (column->type.kind != TYPE_UNKNOWN)
        return column->type.kind;
    return warehouse->driver->comparison->keeps_given_kinds ? given : TYPE_TEXT;
}

/* False if the target lacks it. */
static bool add_column(Layout *layout, const Warehouse *warehouse, const TableInfo *target,
                       Schema source, size_t from)
{
    const ComparisonDialect *dialect = warehouse->driver->comparison;
    const Column *given = &source.columns[from];
    const TableColumn *column = table_find_column(target, given->name);

    if (!column || given->staging_only)
        return false;
    for (size_t i = 0; i < layout->key_count; i++) {
        if (layout->columns[i].from == from)
            return true;
    }
    layout->columns[layout->count++] = (ComparedColumn){
        .target = column,
        .kind = layout_kind_of(warehouse, column, given->type.kind),
        .from = from,
        .from_kind = given->type.kind,
        .is_respelled = dialect->respells && dialect->respells(column),
    };
    return true;
}

bool layout_make(Warehouse *warehouse, const TableInfo *target, Schema source, TextList key,
                 Layout *out, Error *err)
{
    size_t *key_from;

    *out = (Layout){
        .columns = arena_new(warehouse->arena, source.count, sizeof(ComparedColumn)),
        .has_key = key.count > 0,
    };
    if (!schema_locate(source, key, "key", warehouse->arena, &key_from, err))
        return false;
    for (size_t i = 0; i < key.count; i++) {
        if (!add_column(out, warehouse, target, source, key_from[i]))
            return error_set(err, ERROR_CONFIG, "the target lacks the key's column %s",
                             key.items[i]);
        out->key_count = out->count;
    }
    for (size_t from = 0; from < source.count; from++)
        add_column(out, warehouse, target, source, from);
    if (!out->has_key)
        out->key_count = out->count;
    return out->count > 0 || error_set(err, ERROR_CONFIG, "the two have no column in common");
}

void row_text_write(RowText *out, const Layout *layout, Side side, const Value *row,
                    FloatWriter *write_float)
{
    out->text.size = 0;
    for (size_t i = 0; i < layout->count; i++) {
        const ComparedColumn *column = &layout->columns[i];
        TypeKind from = side == SIDE_SOURCE ? column->from_kind : column->kind;

        compared_row_add(&out->text,
                         compared_text(row[i], from, column->kind, write_float, &out->scratch));
        if (i + 1 == layout->key_count)
            out->key_size = out->text.size;
    }
}

void row_text_release(RowText *row)
{
    buffer_release(&row->text);
    buffer_release(&row->scratch);
}
