/* mode: nightly. Each row gets the run's date, and a load replaces the rows of that date. */
#include "tasks/modes/driver.h"
#include "tasks/warehouses/sql.h"

static const char *run_date(Warehouse *warehouse)
{
    return sql_date(warehouse, warehouse->job->spec.date);
}

static const ConstantColumn constant_columns[] = {
    {.column = {.name = SLICE_COLUMN, .type.kind = TYPE_DATE}, .value = run_date},
};

static bool plan(PublishPlan *publish, Error *err)
{
    Warehouse *warehouse = publish->warehouse;
    const char *slice =
        sql_format(warehouse, "%s WHERE %s", publish->target,
                   sql_in_slice(warehouse, &publish->load->target, warehouse->job->spec.date));
    int64_t rows = 0;

    if (publish->rows_before > 0 && !sql_count(warehouse, slice, &rows, err))
        return false;
    publish_plan_delete(publish, slice, rows);
    publish_plan_insert_all(publish);
    return true;
}

const ModeDriver nightly_mode = {
    .constants = {constant_columns, COUNT_OF(constant_columns)},
    .plan = plan,
    .rollback_scope = SCOPE_NIGHT,
};
