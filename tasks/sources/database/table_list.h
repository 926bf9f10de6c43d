/* The tables of a database that extract.tables matches. */
#pragma once

#include "tasks/connection.h"

/* See SourceDriver.list_tables. */
bool database_list_tables(Job *job, const Connection *connection, json_t *into, Error *err);
