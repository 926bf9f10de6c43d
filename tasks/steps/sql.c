/* A free task's `sql`, run as it was written. */
#include "base/document.h"
#include "tasks/actions.h"
#include "tasks/warehouses/open.h"

bool step_sql(Job *job, Error *err)
{
    const json_t *arguments = job->spec.arguments;
    SCOPED(warehouse_release) Warehouse *warehouse = NULL;

    return warehouse_open(job, document_text(arguments, "connection", ""), &warehouse, err) &&
           warehouse->driver->execute(warehouse, document_text(arguments, "sql", ""), err);
}
