/* Asks each table's load_audit what became of it on one night. */
#include "base/document.h"
#include "tasks/actions.h"
#include "tasks/actions/each_warehouse.h"
#include "tasks/warehouses/protocol/audit.h"

static bool report_outcomes(Warehouse *warehouse, TableItems tables, Error *err)
{
    json_t *answers = json_object_get(warehouse->job->result.output, "tables");

    for (size_t i = 0; i < tables.count; i++) {
        const TableSettings *table = tables.items[i].table;
        PublishLog log;
        AuditRecord record;

        if (!publish_log_locate(warehouse, table, &log, err) ||
            !audit_find_outcome(&log, table->name, warehouse->job->spec.run, &record, err))
            return false;
        json_array_append_new(answers,
                              json_pack("{ss ss? so}", "name", table->name, "status", record.status,
                                        "note", document_new_text(record.note)));
    }
    return true;
}

bool action_gate(Job *job, Error *err)
{
    const json_t *listed = document_get(job->spec.arguments, "tables");
    SCOPED(document_release) json_t *items = json_array();
    TableItems tables;

    for (size_t i = 0; i < json_array_size(listed); i++)
        json_array_append_new(items, json_pack("{sO}", "table", json_array_get(listed, i)));
    json_object_set_new(job->result.output, "tables", json_array());
    return table_items_read(job, items, &tables, err) &&
           for_each_warehouse(job, tables, report_outcomes, err);
}
