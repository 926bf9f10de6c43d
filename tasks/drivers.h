/* The drivers that the registry of connectors names for a URL's scheme. */
#pragma once

/* NULL for each role that the connector does not have. */
typedef struct {
    const struct WarehouseDriver *warehouse;
} Drivers;

/* All are NULL for an unknown scheme. */
Drivers drivers_for(const char *url);
