/* Sleeps until a descriptor is readable or a given time has come. Nothing else wakes it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct {
    int epoll_fd;
    int timer_fd;
    int64_t timer_ms;
} Loop;

typedef struct {
    int fd;
    void (*ready)(void *context); /* May forget and free its own watch, but no other. */
    void *context;
} Watch;

/* Release `loop` even if this fails. */
bool loop_open(Loop *loop, Error *err);
void loop_release(Loop *loop);

/* `watch` must stay in place until it is forgotten. Failing to open `fd` is reported here too. */
bool loop_watch(Loop *loop, Watch *watch, Error *err);

/* Also closes the descriptor. Does nothing if that is -1. */
void loop_forget(Loop *loop, Watch *watch);

/* Calls the watches that are ready. `wake_ms` is by the wall clock, even across a suspension. */
void loop_wait(Loop *loop, int64_t wake_ms);
