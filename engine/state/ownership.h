/* Which engines are alive. The service locks byte 0 of engine.lock, and the engine that owns a run
 * locks the byte numbered run.id. The kernel drops a lock when its process ends, however it ends.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { OWNERSHIP_OF_SERVICE = 0 };

/* Only looks, so it never gets in an engine's way. `what` is a run.id or OWNERSHIP_OF_SERVICE. */
bool ownership_is_held(const char *home, int64_t what);

/* The descriptor through which one engine holds all of its locks. */
bool ownership_open(const char *home, int *fd, Error *err);

/* False if another engine holds it. */
bool ownership_take(int fd, int64_t what);
void ownership_release(int fd, int64_t what);

/* Wakes every engine of this home, to read what a command has written to state.db. */
void ownership_announce_change(const char *home);

/* Makes an inotify descriptor readable whenever somebody announces a change. */
bool ownership_watch_changes(const char *home, int inotify_fd, Error *err);
