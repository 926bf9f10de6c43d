#include "tasks/sources/database/connect.h"

#include "tasks/driver_table.h"

DEFINE_DRIVER_FOR(SessionDriver, DATABASE_DRIVERS)

bool session_open(const Connection *connection, Session **out, Error *err)
{
    const SessionDriver *driver = driver_for(connection->url);

    if (!driver)
        return error_set(err, ERROR_CONFIG, "connection %s is not a database", connection->name);
    return driver->open(connection, out, err) || error_prefix(err, "%s", connection->name);
}
