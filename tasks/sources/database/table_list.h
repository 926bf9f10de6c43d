/* The tables of a database that extract.tables matches. */
#pragma once

#include "tasks/connection.h"
#include "tasks/sources/source.h"

/* See SourceDriver.list_tables. */
bool database_list_tables(Job *job, const Connection *connection, const ExtractSettings *extract,
                          TableList *out, Error *err);
