/* Where a connection leads, in a form that may be stored and shown. */
#pragma once

#include "tasks/connection.h"

/* The server, database or folder, and the user. It has no password, nor any option that is not
 * known to be about the place, so it stays the same when those change. */
const char *connection_location(Arena *arena, const Connection *connection);
