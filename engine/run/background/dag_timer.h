/* A timer for each of the engine's DAGs, for an observer with periodic work. */
#pragma once

#include "engine/run/core/engine.h"

typedef struct DagTimer {
    Engine *engine;
    char *dag;
    int64_t due_ms;
    LIST_ENTRY(DagTimer) siblings;

    /* The rest is the handler's to set, about the background action that it starts. */
    bool is_busy; /* The action is running, with this timer as its context. */
    bool has_failed;
    int64_t run_id;
    json_t *loads; /* The timer releases it. */
} DagTimer;

typedef struct DagTimers {
    Engine *engine;
    LIST_HEAD(, DagTimer) all;
} DagTimers;

/* It is next called at `timer->due_ms`, which is NEVER_MS until it sets that. */
typedef void DagTimerHandler(DagTimer *timer, const Dag *dag, int64_t now_ms);

/* Brings a DAG's timer forward to `due_ms`. */
void dag_timers_set(DagTimers *timers, const char *dag, int64_t due_ms);

/* Calls the handler for those that are due, unless the engine is ending. */
void dag_timers_fire(DagTimers *timers, DagTimerHandler *handle, int64_t now_ms);

/* These serve as an Observer's hooks, whose `self` is then the DagTimers. A DAG that is loaded or
 * edited is due at once. */
void *dag_timers_open(Engine *engine);
void dag_timers_close(void *timers);
void dag_timers_on_dag_loaded(void *timers, const Dag *dag);
int64_t dag_timers_wake_ms(void *timers);
