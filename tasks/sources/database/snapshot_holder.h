/* The process that keeps a shared snapshot alive between its readers. */
#pragma once

#include "tasks/connection.h"

/* Starts it, and gives the snapshot that it took. The caller holds the record's lock until it has
 * written that snapshot there; a holder whose snapshot the record does not name ends at once. */
bool snapshot_holder_start(Job *job, const Connection *connection, const char *snapshot_folder,
                           const char **snapshot_id, Error *err);
