/* Agreeing on algorithms with the server, and checking that it is the one we know. */
#pragma once

#include "tasks/stores/sftp/session.h"

bool sftp_handshake(SftpSession *session, Error *err);
