/* Runs one function on several threads, and waits for them all. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "base/error.h"

typedef bool ParallelWork(void *context, size_t index, Error *err);

/* Calls `work` once for each index below `count`: 0 on this thread, and each other on a thread of
 * its own. A call whose thread cannot be started is made here afterwards, so none may wait for
 * another. The error is that of the call which failed first.
 *
 * `failed` may be NULL. Otherwise it starts false and is set by the first failure, so that the
 * other calls can stop early. */
bool parallel_run(size_t count, ParallelWork *work, void *context, atomic_bool *failed, Error *err);
