#include "tasks/parallel.h"

#include <pthread.h>

#include "base/memory.h"

typedef struct {
    ParallelWork *work;
    void *context;
    size_t index;
    atomic_bool *failed;
    Error *first_error;
    pthread_t thread;
    bool has_thread;
} Worker;

static void *run_worker(void *argument)
{
    Worker *worker = argument;
    Error error;

    if (!worker->work(worker->context, worker->index, &error) &&
        !atomic_exchange(worker->failed, true))
        *worker->first_error = error;
    return NULL;
}

bool parallel_run(size_t count, ParallelWork *work, void *context, atomic_bool *failed, Error *err)
{
    SCOPED(memory_release) Worker *workers = memory_new(count, sizeof *workers);
    atomic_bool unwatched = false;

    if (!failed)
        failed = &unwatched;
    for (size_t i = 0; i < count; i++) {
        Worker *worker = &workers[i];

        *worker = (Worker){work, context, i, failed, .first_error = err};
        worker->has_thread =
            i > 0 && pthread_create(&worker->thread, NULL, run_worker, worker) == 0;
    }
    for (Worker *worker = workers; worker < workers + count; worker++) {
        if (worker->has_thread)
            pthread_join(worker->thread, NULL);
        else
            run_worker(worker);
    }
    return !*failed;
}
