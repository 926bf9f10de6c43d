/* The SQLite code that the source, the warehouse and scratch databases share. */
#pragma once

#include <sqlite3.h>

#include "tasks/connection.h"

/* The file that sqlite:PATH or sqlite://PATH names. */
const char *sqlite_path(const Connection *connection);

/* Classifies the database's last failure; always returns false. */
bool sqlite_error(sqlite3 *db, Error *err);

/* Runs statements that give no rows. */
bool sqlite_execute(sqlite3 *db, const char *sql, Error *err);
bool sqlite_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **out, Error *err);

/* The connection is for one thread. It waits a while for other processes' locks, and its long
 * statements report progress pulses. To write, a missing file is created. Release `*out` either
 * way. */
bool sqlite_open_to_read(const char *path, sqlite3 **out, Error *err);
bool sqlite_open_to_write(const char *path, sqlite3 **out, Error *err);

/* For SCOPED. */
void sqlite_release(sqlite3 **db);
void sqlite_statement_release(sqlite3_stmt **statement);
