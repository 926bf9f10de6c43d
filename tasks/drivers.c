#include "tasks/drivers.h"

#include "tasks/driver_table.h"

DEFINE_DRIVER_FOR(struct WarehouseDriver, WAREHOUSE_DRIVERS)

Drivers drivers_for(const char *url)
{
    return (Drivers){driver_for(url)};
}
