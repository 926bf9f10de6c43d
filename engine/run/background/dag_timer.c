#include "engine/run/background/dag_timer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

void *dag_timers_open(Engine *engine)
{
    DagTimers *timers = memory_new(1, sizeof *timers);

    timers->engine = engine;
    return timers;
}

void dag_timers_close(void *timers)
{
    for (DagTimer *timer = LIST_FIRST(&((DagTimers *)timers)->all), *next; timer; timer = next) {
        next = LIST_NEXT(timer, siblings);
        json_decref(timer->loads);
        free(timer->dag);
        free(timer);
    }
    free(timers);
}

void dag_timers_set(DagTimers *timers, const char *dag, int64_t due_ms)
{
    DagTimer *timer;

    LIST_FOREACH (timer, &timers->all, siblings) {
        if (text_equal(timer->dag, dag)) {
            timer->due_ms = MIN(timer->due_ms, due_ms);
            return;
        }
    }
    timer = memory_new(1, sizeof *timer);
    *timer =
        (DagTimer){.engine = timers->engine, .dag = memory_printf("%s", dag), .due_ms = due_ms};
    LIST_INSERT_HEAD(&timers->all, timer, siblings);
}

void dag_timers_on_dag_loaded(void *timers, const Dag *dag)
{
    dag_timers_set(timers, dag->name, 0);
}

static int64_t due_ms_of(const DagTimer *timer)
{
    return timer->is_busy || timer->engine->phase != ENGINE_WORKING ? NEVER_MS : timer->due_ms;
}

void dag_timers_fire(DagTimers *timers, DagTimerHandler *handle, int64_t now_ms)
{
    DagTimer *timer;

    LIST_FOREACH (timer, &timers->all, siblings) {
        if (now_ms < due_ms_of(timer))
            continue;

        const SharedDag *current = engine_find_dag(timers->engine, timer->dag);

        timer->due_ms = NEVER_MS;
        if (current)
            handle(timer, current->dag, now_ms);
    }
}

int64_t dag_timers_wake_ms(void *timers)
{
    int64_t wake_ms = NEVER_MS;
    const DagTimer *timer;

    LIST_FOREACH (timer, &((DagTimers *)timers)->all, siblings)
        wake_ms = MIN(wake_ms, due_ms_of(timer));
    return wake_ms;
}
