/* Restores the previous version of a table, or of a group of them. */
#include "base/document.h"
#include "tasks/actions.h"
#include "tasks/warehouses/protocol/versions.h"

bool action_rollback(Job *job, Error *err)
{
    const json_t *tables = document_get(job->spec.arguments, "tables");
    const char *note = document_text(job->spec.arguments, "note", NULL);
    SCOPED(warehouse_release) Warehouse *warehouse = NULL;
    json_t *report = json_array();

    json_object_set_new(job->result.output, "tables", report);
    return warehouse_open_for(job, json_array_get(tables, 0), &warehouse, err) &&
           versions_roll_back(warehouse, tables, note, report, err);
}
