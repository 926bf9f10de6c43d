/* MariaDB, and MySQL as far as it is the same. */
#include <strings.h>

#include "tasks/sources/database/odbc/product.h"

enum {
    TOO_MANY_CONNECTIONS = 1040,
    TABLE_DEFINITION_CHANGED = 1412,
    CONNECTION_KILLED = 1927,
    SERVER_GONE = 2006,
    SERVER_LOST = 2013,
};

static const char catalogue[] =
    "SELECT t.table_schema, t.table_name, t.table_schema <=> DATABASE(),"
    "       t.table_rows, t.data_length, k.column_name"
    "  FROM information_schema.tables t"
    "  LEFT JOIN information_schema.key_column_usage k"
    "    ON k.table_schema = t.table_schema AND k.table_name = t.table_name"
    "   AND k.constraint_name = 'PRIMARY'"
    " WHERE t.table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')"
    "   AND t.table_schema NOT IN ('mysql', 'performance_schema', 'sys')"
    "   AND t.table_schema = COALESCE(DATABASE(), t.table_schema)"
    " ORDER BY t.table_schema, t.table_name, k.ordinal_position";

static const char views[] =
    "SELECT table_schema, table_name, table_schema <=> DATABASE(), NULL, NULL, NULL"
    "  FROM information_schema.tables"
    " WHERE table_type = 'VIEW'"
    "   AND table_schema NOT IN ('mysql', 'performance_schema', 'sys')"
    "   AND table_schema = COALESCE(DATABASE(), table_schema)"
    " ORDER BY table_schema, table_name";

static const SourceDialect dialect = {
    .name = "MariaDB",
    .quote = '`',
    .backslash_escapes = true,
    .begin = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    .buffers_results = true,
    .catalogue = catalogue,
    .views = views,
};

static ColumnType column_type(const OdbcColumn *column)
{
    if (strcasecmp(column->type_name, "timestamp") == 0)
        return (ColumnType){.kind = TYPE_TIMESTAMPTZ};
    return odbc_standard_type(column);
}

/* The driver would turn a zero date into NULL, and the server rounds a FLOAT to six digits. */
const OdbcProduct odbc_mariadb = {
    .dialect = &dialect,
    .options = "CHARSET=utf8mb4",
    .setup = (const char *const[]){"SET time_zone = '+00:00'",
                                   "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", NULL},
    .as_text = &(const TypePatterns){.floating = "CAST(@ + 0e0 AS CHAR(64))",
                                     .boolean = "@ + 0",
                                     .date = "CAST(@ AS CHAR)",
                                     .timestamp = "CAST(@ AS CHAR)",
                                     .timestamptz = "CONCAT(@, '+00:00')"},
    .column_type = column_type,
    .expired = (const int[]){TABLE_DEFINITION_CHANGED, 0},
    .transient =
        (const int[]){TOO_MANY_CONNECTIONS, CONNECTION_KILLED, SERVER_GONE, SERVER_LOST, 0},
};
