#include "base/document.h"
#include "base/log.h"
#include "tasks/actions.h"
#include "tasks/actions/table_items.h"
#include "tasks/sources/sources.h"

static json_t *describe(const TableSettings *table, const Resent *found)
{
    json_t *item = json_pack("{ss so}", "name", table->name, "file",
                             document_new_text(found->added ? found->added : found->changed));

    if (found->added)
        json_object_set_new(item, "is_new", json_true());
    else if (found->removed)
        json_object_set_new(item, "removed", json_string(found->removed));
    return item;
}

static bool check_table(Job *job, const TableSettings *table, const char *load_id, json_t *resent,
                        Error *err)
{
    SCOPED(manifest_release) Manifest manifest = {0};
    Connection connection;
    Resent found = {0};

    if (!manifest_read(job_load_folder(job, table->name, load_id), &manifest, err) ||
        !connection_resolve(job, table->extract.from, &connection, err))
        return false;

    const SourceDriver *driver = source_driver_for(&connection, table);
    if (driver->find_resent &&
        !driver->find_resent(job, &connection, table, &manifest, &found, err))
        return false;
    if (found.changed || found.added)
        json_array_append_new(resent, describe(table, &found));
    return true;
}

/* A table that cannot be checked now is left for the next poll, and does not hide the others. */
bool action_resent(Job *job, Error *err)
{
    json_t *resent = json_array();
    TableItems loads;

    json_object_set_new(job->result.output, "resent", resent);
    if (!table_items_read(job, document_get(job->spec.arguments, "tables"), &loads, err))
        return false;
    for (const TableItem *load = loads.items; load < loads.items + loads.count; load++) {
        if (!check_table(job, load->table, load->load_id, resent, err))
            log_warning("%s: %s", load->table->name, err->message);
    }
    return true;
}
