#include "engine/run/core/observer.h"

#include "engine/alerts/observers.h"
#include "engine/observers/audit_delivery.h"
#include "engine/observers/forecast_updates.h"
#include "engine/retention/cleanup.h"

const Observer *const standing_observers[] = {
    &auditor, &forecaster, &herald, &timekeeper, &lookout, &courier, &heartbeat, &housekeeper,
};

const size_t standing_observer_count = COUNT_OF(standing_observers);
