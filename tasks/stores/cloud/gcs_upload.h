/* Resumable uploads to Cloud Storage. The session is noted in the spool, so that another process
 * can ask the service how much it has, and go on from there. */
#pragma once

#include "tasks/stores/driver.h"

bool gcs_put(Store *store, const Upload *upload, int fd, Error *err);
