#include "engine/process/executors/executors.h"

#include "base/clock.h"
#include "base/text.h"

static const ExecutorDriver *const drivers[] = {
    &local_executor,
    &slurm_executor,
};

static const ExecutorDriver *driver_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        if (text_equal(drivers[i]->name, name))
            return drivers[i];
    }
    return &local_executor;
}

Executor *executors_get(Executors *executors, const char *name)
{
    const ExecutorDriver *driver = driver_named(name);
    Executor *executor = executors->first;

    while (executor && executor->driver != driver)
        executor = executor->next;
    if (!executor) {
        executor = driver->open(executors->loop);
        executor->driver = driver;
        executor->next = executors->first;
        executors->first = executor;
    }
    return executor;
}

const char *executor_name_in(const json_t *setting)
{
    if (json_is_object(setting))
        return json_object_iter_key(json_object_iter((json_t *)setting));
    return json_string_value(setting);
}

int64_t executors_watch(Executors *executors, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;

    for (Executor *executor = executors->first; executor; executor = executor->next) {
        int64_t wanted_ms = executor->driver->watch(executor, now_ms);

        wake_ms = MIN(wake_ms, wanted_ms);
    }
    return wake_ms;
}

void executors_release(Executors *executors)
{
    while (executors->first) {
        Executor *executor = executors->first;

        executors->first = executor->next;
        executor->driver->close(executor);
    }
}
