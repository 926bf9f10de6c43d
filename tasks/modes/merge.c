/* mode: merge. Each row updates the target's row with its key, or is inserted. */
#include "tasks/modes/driver.h"
#include "tasks/warehouses/protocol/base_check.h"
#include "tasks/warehouses/protocol/upsert.h"

/* Only a load that was read from a cursor's position has a base. */
static bool check_base(Load *load, Error *err)
{
    return base_check_head(load, REMEDY_EXTRACT_IN_FULL, err) &&
           base_check_row_count(load, REMEDY_EXTRACT_IN_FULL, err);
}

/* Updating first frees the values of a unique index before they are used again. */
static bool plan(PublishPlan *publish, Error *err)
{
    Upsert upsert = upsert_new(publish);

    if (!upsert_count(&upsert, err))
        return false;
    upsert_plan_update(&upsert, upsert.existing_rows);
    upsert_plan_insert(&upsert);
    return true;
}

const ModeDriver merge_mode = {
    .check_base = check_base,
    .plan = plan,
    .never_deletes = true,
};
