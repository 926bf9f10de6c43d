#include "engine/observers/standard.h"

#include "engine/alerts/observers.h"
#include "engine/observers/audit_delivery.h"
#include "engine/observers/forecast_updates.h"
#include "engine/retention/cleanup.h"

const Observer *const standard_observers[] = {
    &auditor, &forecaster, &herald, &timekeeper, &lookout, &courier, &heartbeat, &housekeeper, NULL,
};
