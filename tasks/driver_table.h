/* Makes the table of one interface's drivers from the registry of connectors. Each interface has
 * its own, so that none depends on another's drivers. */
#pragma once

#include "nightjar/connector.h"

#define NO_DRIVER(driver)
#define STORE_DRIVERS(X, USE) CONNECTORS(X, USE, NO_DRIVER, NO_DRIVER)
#define DATABASE_DRIVERS(X, USE) CONNECTORS(X, NO_DRIVER, USE, NO_DRIVER)
#define WAREHOUSE_DRIVERS(X, USE) CONNECTORS(X, NO_DRIVER, NO_DRIVER, USE)

#define DRIVER_DECLARATION(driver) extern const ListedDriver driver;
#define DRIVER_DECLARATIONS(declarations, ...) declarations
#define DRIVER_ADDRESS(driver) &(driver),
#define DRIVER_ROW(address, ...) {address NULL},

/* Defines driver_for(url), which is NULL unless the URL's connector has one of DRIVERS. */
#define DEFINE_DRIVER_FOR(Driver, DRIVERS)                                                         \
    typedef Driver ListedDriver;                                                                   \
    DRIVERS(DRIVER_DECLARATIONS, DRIVER_DECLARATION)                                               \
    static const ListedDriver *driver_for(const char *url)                                         \
    {                                                                                              \
        static const ListedDriver *const rows[][2] = {DRIVERS(DRIVER_ROW, DRIVER_ADDRESS)};        \
        const Connector *connector = connector_of(url);                                            \
                                                                                                   \
        return connector ? rows[connector - connectors][0] : NULL;                                 \
    }
