#include "tasks/warehouses/open.h"

#include "tasks/driver_table.h"

DEFINE_DRIVER_FOR(WarehouseDriver, WAREHOUSE_DRIVERS)

bool warehouse_open(Job *job, const char *connection, Warehouse **out, Error *err)
{
    Connection resolved;

    if (!connection_resolve(job, connection, &resolved, err))
        return false;

    const WarehouseDriver *driver = driver_for(resolved.url);
    if (!driver)
        return error_set(err, ERROR_CONFIG, "connection %s: %s is not a kind of warehouse",
                         connection, resolved.scheme);

    *out = arena_new(&job->arena, 1, driver->size);
    **out = (Warehouse){driver, job, &job->arena, resolved};
    return driver->open(*out, err) || error_prefix(err, "connection %s", connection);
}

void warehouse_release(Warehouse **warehouse)
{
    if (*warehouse)
        (*warehouse)->driver->close(*warehouse);
    *warehouse = NULL;
}
