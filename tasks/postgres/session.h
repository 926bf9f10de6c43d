/* The libpq code that the PostgreSQL source and warehouse share. A session belongs to one
 * thread at a time; any thread may open one. */
#pragma once

#include <libpq-fe.h>

#include "tasks/connection.h"

/* Connects with the connection's `url` and `password`, and pins what shapes values as text: UTF-8,
 * ISO dates, UTC, shortest exact floats, hex bytea, standard strings. Also sets row_security = off,
 * so that a policy fails a statement instead of hiding rows. Release `*out` either way. */
bool postgres_connect(const Connection *connection, PGconn **out, Error *err);

/* Sends one or more statements and waits, pulsing while the server is at work. `out`, unless NULL,
 * must point to NULL and receives the last result; a COPY returns as soon as it has begun. */
bool postgres_execute(PGconn *session, const char *sql, PGresult **out, Error *err);

/* The waiting half of the above: call it when a COPY's data has ended. */
bool postgres_finish(PGconn *session, PGresult **out, Error *err);

/* Classifies a failed result by its SQLSTATE, or with NULL the session's own failure. False. */
bool postgres_error(PGconn *session, const PGresult *result, Error *err);

/* For SCOPED. */
void postgres_release(PGconn **session);
void postgres_result_release(PGresult **result);
