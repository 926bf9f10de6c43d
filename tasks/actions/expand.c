/* Turns extract.tables into the list of the tables that it stands for tonight. */
#include "tasks/actions.h"
#include "tasks/sources/sources.h"

bool action_expand(Job *job, Error *err)
{
    json_t *tables = json_array();
    Connection connection;

    json_object_set_new(job->result.output, "tables", tables);
    if (!connection_resolve(job, job->table->extract.from, &connection, err))
        return false;

    const SourceDriver *driver = source_driver_for(&connection, job->table);
    if (!driver->list_tables)
        return error_set(err, ERROR_CONFIG, "connection %s is not a database", connection.name);
    return driver->list_tables(job, &connection, tables, err);
}
