/* Throttles this process's traffic to the rate that the engine leases to it. Thread-safe. */
#pragma once

#include <stddef.h>

void throttle_start(const char *attempt_folder);

/* Accounts for `bytes` crossing `link`, and blocks until the lease has paid for them: for the whole
 * of a pause, if need be. Without a link (NULL), or without a lease on it, returns at once. */
void throttle_spend(const char *link, size_t bytes);

/* How much of `wanted` to move before the next throttle_spend, so that the flow stays even. */
size_t throttle_portion(const char *link, size_t wanted);
