/* mode: replace. The target becomes tonight's rows. */
#include "tasks/modes/driver.h"

static bool plan(PublishPlan *publish, Error *err)
{
    (void)err;
    publish_plan_delete_all(publish);
    publish_plan_insert_all(publish);
    return true;
}

const ModeDriver replace_mode = {
    .plan = plan,
};
