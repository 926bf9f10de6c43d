/* When nights will end: the real scheduler and the real sharing of links, in simulated time. It
 * assumes that nothing fails from here on, and that an awaited file is there at the next poll. */
#pragma once

#include "engine/schedule/forecast_night.h"
#include "engine/schedule/scheduler.h"

typedef struct {
    const ForecastNight *nights; /* In the order in which they were opened. */
    size_t night_count;
    int64_t now_ms;
    size_t jobs;
    const Dag
        *limits; /* NULL, or a Dag without tasks whose pools and links overrule the nights'. */
} ForecastSetup;

/* Both are 0 for a task that had already ended or is blocked, and NEVER_MS for one that would not
 * start or end within a year. */
typedef struct {
    int64_t start_ms;
    int64_t finish_ms;
} TaskForecast;

typedef struct {
    TaskForecast *tasks;
    int64_t finish_ms; /* The latest of its tasks'; 0 if none has one. */
} NightForecast;

typedef struct {
    NightForecast *nights;
    double link_ms; /* What the links need at their full rates for all that is sent. */
    Arena arena;
} Forecast;

Forecast forecast_simulate(const ForecastSetup *setup);
void forecast_release(Forecast *forecast);
