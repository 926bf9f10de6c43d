/* For `check --connect`. */
#pragma once

#include "tasks/job.h"

/* Proves that the warehouse answers, and that tables can be made and dropped where targets and
 * heads go. `*detail` lives as long as the job. */
bool warehouse_check_access(Job *job, const char *connection, const char **detail, Error *err);
