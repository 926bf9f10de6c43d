#include "tasks/warehouses/protocol/indexes.h"

#include "tasks/warehouses/protocol/audit.h"
#include "tasks/warehouses/sql.h"

bool indexes_create(PublishLog *log, Error *err)
{
    Warehouse *warehouse = log->warehouse;
    TableName audit;
    const struct {
        const TableName *table;
        const char *suffix;
        const char *columns;
    } indexes[] = {
        {&log->loads, "id", "target, load_id"},
        {&log->loads, "night", "target, night, seq"},
        {&log->loads, "time", "target, scheduled_ms, seq"},
        {&log->loads, "restored", "target, restored_seq"},
        {&log->files, "fingerprint", "fingerprint"},
        {&audit, "run", "run_id, table_name"},
        {&audit, "id", "load_id"},
    };

    if (!warehouse->driver->create_index)
        return true;
    if (!audit_locate(log, &audit, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(indexes); i++) {
        const TableName *table = indexes[i].table;
        const char *name = sql_format(warehouse, "%s_by_%s", table->name, indexes[i].suffix);

        if (!warehouse->driver->create_index(warehouse, table, name, indexes[i].columns, err))
            return error_prefix(err, "creating the index %s", name);
    }
    return true;
}
