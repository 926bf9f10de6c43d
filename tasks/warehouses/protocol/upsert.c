#include "tasks/warehouses/protocol/upsert.h"

#include "tasks/warehouses/protocol/column_mapping.h"
#include "tasks/warehouses/sql.h"

Upsert upsert_new(PublishPlan *publish)
{
    TextList names = load_upsert_key(publish->load);
    const MappedColumn **key =
        arena_new(publish->warehouse->arena, names.count, sizeof(MappedColumn *));

    for (size_t i = 0; i < names.count; i++)
        key[i] = column_mapping_find(&publish->load->mapping, names.items[i]);
    return (Upsert){
        .publish = publish,
        .key = key,
        .key_count = names.count,
        .joins = "",
        .value = publish_plan_staged_value,
    };
}

/* Joins, as `t`, the target's row with the staged row's key. */
static const char *join_target(const Upsert *upsert)
{
    SCOPED(buffer_release) Buffer condition = {0};

    for (size_t i = 0; i < upsert->key_count; i++) {
        const MappedColumn *key = upsert->key[i];

        sql_list_add(&condition, " AND ", "t.%s = %s", key->name, key->conversion.value);
    }
    return sql_format(upsert->publish->warehouse, " LEFT JOIN %s AS t ON %s",
                      upsert->publish->target, buffer_text(&condition));
}

bool upsert_count(Upsert *upsert, Error *err)
{
    PublishPlan *publish = upsert->publish;
    Warehouse *warehouse = publish->warehouse;
    Rows rows = {0};

    upsert->new_rows = publish->rows_to_store;
    if (publish->rows_before == 0)
        return true;

    const char *sql =
        sql_format(warehouse, "SELECT COUNT(*), COUNT(t.%s) FROM %s", upsert->key[0]->name,
                   publish_plan_source(publish, join_target(upsert)));
    if (!warehouse->driver->query(warehouse, sql, &rows, err))
        return false;
    upsert->existing_rows = rows_integer(&rows, 0, 1);
    upsert->new_rows = rows_integer(&rows, 0, 0) - upsert->existing_rows;
    publish->effect.updated = upsert->existing_rows;
    return true;
}

static bool is_key_column(const Upsert *upsert, const MappedColumn *column)
{
    for (size_t i = 0; i < upsert->key_count; i++) {
        if (upsert->key[i] == column)
            return true;
    }
    return false;
}

void upsert_plan_update(const Upsert *upsert, int64_t rows)
{
    PublishPlan *publish = upsert->publish;
    const Load *load = publish->load;
    SCOPED(buffer_release) Buffer values = {0};
    SCOPED(buffer_release) Buffer assignments = {0};
    SCOPED(buffer_release) Buffer condition = {0};

    for (size_t i = 0; i < load->mapping.count; i++) {
        const MappedColumn *column = &load->mapping.columns[i];

        sql_list_add(&values, ", ", "%s AS %s", upsert->value(load, column), column->name);
        if (is_key_column(upsert, column))
            sql_list_add(&condition, " AND ", "t.%s = n.%s", column->name, column->name);
        else
            sql_list_add(&assignments, ", ", "%s = n.%s", column->name, column->name);
    }
    if (assignments.size == 0)
        return;

    const char *sql =
        sql_format(load->warehouse, "UPDATE %s AS t SET %s FROM (SELECT %s FROM %s) AS n WHERE %s",
                   publish->target, buffer_text(&assignments), buffer_text(&values),
                   publish_plan_source(publish, upsert->joins), buffer_text(&condition));
    publish_plan_statement(publish, sql, rows);
}

/* If all the rows are new and are stored as they were staged, the target need not be read. */
static const char *new_rows_source(const Upsert *upsert)
{
    const PublishPlan *publish = upsert->publish;

    if (upsert->existing_rows == 0 && !*upsert->joins)
        return publish_plan_source(publish, "");

    const char *joins = sql_format(publish->warehouse, "%s%s", join_target(upsert), upsert->joins);
    return sql_format(publish->warehouse, "%s AND t.%s IS NULL",
                      publish_plan_source(publish, joins), upsert->key[0]->name);
}

void upsert_plan_insert(const Upsert *upsert)
{
    publish_plan_insert(upsert->publish, new_rows_source(upsert), upsert->value, upsert->new_rows);
}
