/* Fills a staging table by COPY, over several connections when there are several parts. */
#pragma once

#include "tasks/postgres/session.h"
#include "tasks/warehouses/warehouse.h"

/* `session` is the first of the connections. After a failure the table may hold some of the rows.
 */
bool postgres_copy_parts(Warehouse *warehouse, PostgresSession *session,
                         const StageRequest *request, Error *err);

/* What each of its connections runs. */
const char *postgres_copy_statement(Warehouse *warehouse, const TableName *table);
