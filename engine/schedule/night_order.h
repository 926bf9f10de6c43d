/* In a simulation, ends the waits for earlier nights as run/order.h does in an engine. A wait for a
 * night that is not being simulated ends at once. */
#pragma once

#include "engine/schedule/forecast_night.h"

typedef struct {
    const ForecastNight *given;
    Night *const *nights;
    size_t night_count;
    bool *is_admitted; /* For each night: it is past the queue. */
    struct TableWait *waits;
    size_t wait_count;
    size_t wait_capacity;
} NightOrder;

/* Both arrays must outlive it. */
NightOrder night_order_new(const ForecastNight *given, Night *const *nights, size_t count);

/* Lets go on whatever now may. A feed whose earlier night cannot publish it is failed. */
void night_order_review(NightOrder *order);

void night_order_release(NightOrder *order);
