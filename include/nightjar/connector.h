/* The registry of connectors: each URL scheme, its drivers, and what both programs know of it. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

typedef enum {
    ROLE_STORE = 1 << 0, /* A source of files, or a place to land parts. */
    ROLE_DATABASE = 1 << 1,
    ROLE_WAREHOUSE = 1 << 2,
} Role;

typedef struct {
    const char *scheme;
    const char *alias; /* Another spelling of it, or NULL. */
    unsigned roles;

    /* For a warehouse that fetches the parts itself: the schemes that it can fetch them from. */
    const char *loads_from[2];
} Connector;

/* A line for each connector: its driver for each role, then its members of Connector. The engine
 * takes only the roles from the drivers, and so links none of them. */
#define CONNECTORS(X, STORE, DATABASE, WAREHOUSE)                                                  \
    X(STORE(file_store_driver), .scheme = "file")                                                  \
    X(STORE(sftp_store_driver), .scheme = "sftp")                                                  \
    X(STORE(gcs_store_driver), .scheme = "gs")                                                     \
    X(STORE(s3_store_driver), .scheme = "s3")                                                      \
    X(DATABASE(sqlite_session) WAREHOUSE(sqlite_warehouse), .scheme = "sqlite")                    \
    X(DATABASE(postgres_session) WAREHOUSE(postgres_warehouse), .scheme = "postgresql",            \
      .alias = "postgres")                                                                         \
    X(DATABASE(odbc_session), .scheme = "odbc")                                                    \
    X(DATABASE(oracle_session), .scheme = "oracle")                                                \
    X(WAREHOUSE(bigquery_warehouse), .scheme = "bigquery", .loads_from = {"gs"})                   \
    X(WAREHOUSE(snowflake_warehouse), .scheme = "snowflake", .loads_from = {"gs", "s3"})

/* In the order of the list. */
extern const Connector connectors[];

/* NULL for an unknown scheme, and for a URL that is NULL or begins with a variable. */
const Connector *connector_of(const char *url);

/* Whether it is a warehouse that fetches the parts itself. `connector` may be NULL. */
bool connector_fetches_parts(const Connector *connector);

/* Appends "file, sftp, gs, s3": the schemes that have any of `roles`. */
void connector_list(Buffer *into, unsigned roles);
