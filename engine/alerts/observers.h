/* The observers that keep people informed. The first three raise alerts, into an outbox in state.db
 * and in the transaction of the event itself; the courier takes them from there. */
#pragma once

#include "engine/run/core/observer.h"

/* What happens in a run: failed, at_risk, recovered and done. */
extern const Observer herald;

/* What has not happened by a deadline: late. */
extern const Observer timekeeper;

/* Files that change after they were published. Only a service looks. */
extern const Observer lookout;

extern const Observer courier;
extern const Observer heartbeat;
