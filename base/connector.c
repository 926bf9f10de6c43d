#include "nightjar/connector.h"

#include <string.h>
#include <strings.h>

#define AS_STORE(driver) | ROLE_STORE
#define AS_DATABASE(driver) | ROLE_DATABASE
#define AS_WAREHOUSE(driver) | ROLE_WAREHOUSE
#define CONNECTOR(drivers, ...) {.roles = 0 drivers, __VA_ARGS__},

const Connector connectors[] = {CONNECTORS(CONNECTOR, AS_STORE, AS_DATABASE, AS_WAREHOUSE)};

static bool has_scheme(const char *url, const char *scheme)
{
    return scheme && strncasecmp(url, scheme, strlen(scheme)) == 0 && url[strlen(scheme)] == ':';
}

const Connector *connector_of(const char *url)
{
    for (size_t i = 0; url && i < COUNT_OF(connectors); i++) {
        if (has_scheme(url, connectors[i].scheme) || has_scheme(url, connectors[i].alias))
            return &connectors[i];
    }
    return NULL;
}

bool connector_fetches_parts(const Connector *connector)
{
    return connector && connector->loads_from[0];
}

void connector_list(Buffer *into, unsigned roles)
{
    const char *separator = "";

    for (size_t i = 0; i < COUNT_OF(connectors); i++) {
        if (!(connectors[i].roles & roles))
            continue;
        buffer_printf(into, "%s%s", separator, connectors[i].scheme);
        if (connectors[i].alias)
            buffer_printf(into, ", %s", connectors[i].alias);
        separator = ", ";
    }
}
