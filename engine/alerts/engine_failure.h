/* The one alert that bypasses the outbox: that of an engine which cannot write its home. */
#pragma once

#include "engine/alerts/message.h"

/* Sends a `failed` alert to each destination that wants one, and waits. It is tried once. */
void alert_engine_failure(const AlertNight *night, const Error *cause);
