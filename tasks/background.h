/* One piece of work at a time on a second thread, while the first prepares the next. */
#pragma once

#include <pthread.h>

#include "base/error.h"

typedef bool BackgroundWork(void *context, Error *err);

/* Starts zeroed. */
typedef struct {
    BackgroundWork *work;
    void *context;
    pthread_t thread;
    bool is_running;
    bool has_failed;
    Error error;
} Background;

/* Any earlier work must have been awaited. What `work` touches is its own until it has been too. */
bool background_start(Background *background, BackgroundWork *work, void *context, Error *err);

/* Waits for the work, if there is any. Once some has failed, every call gives that failure. */
bool background_await(Background *background, Error *err);

/* Waits, and discards the outcome. */
void background_release(Background *background);
