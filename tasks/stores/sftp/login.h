/* Logging in with the connection's key, its password or both; with neither, through the agent. */
#pragma once

#include "tasks/stores/sftp/session.h"

bool sftp_login(SftpSession *session, Error *err);
