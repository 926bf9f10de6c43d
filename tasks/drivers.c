#include "tasks/drivers.h"

#include "nightjar/connector.h"

#define DECLARE_STORE(driver) extern const struct StoreDriver driver;
#define DECLARE_DATABASE(driver) extern const struct SessionDriver driver;
#define DECLARE_WAREHOUSE(driver) extern const struct WarehouseDriver driver;
#define DECLARE(drivers, ...) drivers

CONNECTORS(DECLARE, DECLARE_STORE, DECLARE_DATABASE, DECLARE_WAREHOUSE)

#define STORE(driver) .store = &(driver),
#define DATABASE(driver) .database = &(driver),
#define WAREHOUSE(driver) .warehouse = &(driver),
#define ROW(drivers, ...) {drivers},

static const Drivers by_connector[] = {CONNECTORS(ROW, STORE, DATABASE, WAREHOUSE)};

Drivers drivers_for(const char *url)
{
    const Connector *connector = connector_of(url);

    return connector ? by_connector[connector - connectors] : (Drivers){0};
}
