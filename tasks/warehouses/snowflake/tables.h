/* Finding, making and dropping tables. DESCRIBE and SHOW do not resume a virtual warehouse. */
#pragma once

#include "tasks/warehouses/snowflake/snowflake.h"

/* Makes an empty staging table, in place of any that has its name. */
bool snowflake_replace_table(Snowflake *snowflake, const TableDefinition *definition, Error *err);

/* As WarehouseDriver's. */
bool snowflake_locate(Warehouse *warehouse, TableName *table, Error *err);
bool snowflake_describe(Warehouse *warehouse, const TableName *table, TableInfo *out, Error *err);
bool snowflake_list(Warehouse *warehouse, const char *prefix, Rows *out, Error *err);
bool snowflake_create(Warehouse *warehouse, const TableDefinition *definition, Error *err);
bool snowflake_drop(Warehouse *warehouse, const TableName *table, Error *err);
