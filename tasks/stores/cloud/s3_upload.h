/* Uploads to S3: in one request, or else in chunks, which S3 calls parts. The service lists what is
 * unfinished, so resuming needs no note. */
#pragma once

#include "tasks/stores/cloud/s3.h"

bool s3_put(Store *store, const Upload *upload, int fd, Error *err);

/* Discards the unfinished uploads whose keys begin with `prefix`. */
bool s3_abort_uploads(S3 *s3, const char *prefix, Error *err);
