/* From a connection to a session, through the driver that its connector names. */
#pragma once

#include "tasks/sources/database/session.h"

bool session_open(const Connection *connection, Session **out, Error *err);
