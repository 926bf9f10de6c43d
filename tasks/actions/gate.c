/* Asks each table's load_audit what became of it on one night. */
#include "base/document.h"
#include "tasks/actions.h"
#include "tasks/actions/each_warehouse.h"
#include "tasks/warehouses/protocol/audit.h"

static bool report_outcomes(Warehouse *warehouse, const json_t *items, Error *err)
{
    json_t *answers = json_object_get(warehouse->job->result.output, "tables");

    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *settings = document_get(json_array_get(items, i), "table");
        const char *name = document_text(settings, "name", "");
        PublishLog log;
        AuditRecord record;

        if (!publish_log_locate(warehouse, settings, &log, err) ||
            !audit_find_outcome(&log, name, &record, err))
            return false;
        json_array_append_new(answers,
                              json_pack("{ss ss? so}", "name", name, "status", record.status,
                                        "note", document_new_text(record.note)));
    }
    return true;
}

bool action_gate(Job *job, Error *err)
{
    const json_t *tables = document_get(job->spec.arguments, "tables");
    SCOPED(document_release) json_t *items = json_array();

    for (size_t i = 0; i < json_array_size(tables); i++)
        json_array_append_new(items, json_pack("{sO}", "table", json_array_get(tables, i)));
    json_object_set_new(job->result.output, "tables", json_array());
    return for_each_warehouse(job, items, report_outcomes, err);
}
