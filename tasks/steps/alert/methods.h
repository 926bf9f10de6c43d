/* The methods by which an alert's message (docs/alerts.md) travels. `destination` is an entry of
 * the DAG's `alerts`, and `url` its `to` with the variables expanded. */
#pragma once

#include "tasks/job.h"

/* How long a server may say nothing. */
enum { ALERT_TIMEOUT_S = 10 };

/* With a NULL `message` it only calls the URL. */
bool alert_by_webhook(const json_t *destination, const char *url, const json_t *message,
                      Error *err);

bool alert_by_mail(Job *job, const json_t *destination, const char *url, const json_t *message,
                   Error *err);

/* `command` still has its variables, which the shell expands, so that none becomes an argument. */
bool alert_by_command(Job *job, const char *command, const json_t *message, Error *err);
