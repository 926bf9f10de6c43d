/* From an address to a session that is logged in. */
#pragma once

#include "tasks/stores/sftp/session.h"

/* Borrows the address. */
bool sftp_connect(const SftpAddress *address, SftpSession **out, Error *err);
