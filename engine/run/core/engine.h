/* The event loop that drives runs. It is one thread, and sleeps unless something is due.
 *
 * A turn hears of what has ended, decides what starts, commits all of that to state.db in one
 * transaction, and only then starts processes. So the database never knows less than what runs. */
#pragma once

#include <sys/queue.h>

#include "engine/process/executors/executor.h"
#include "engine/run/core/observer.h"
#include "engine/run/core/shared_dag.h"
#include "engine/schedule/scheduler.h"
#include "engine/state/state.h"

typedef enum {
    ENGINE_WORKING,
    ENGINE_DRAINING, /* After SIGTERM: it starts no task, and ends when those running have. */
    ENGINE_STOPPING, /* After SIGINT or a second signal: it stops them. */
} EngineMood;

typedef struct {
    const char *home; /* Borrowed. */
    size_t jobs;
    bool is_service; /* It goes on when it has nothing to do, and owns the home's service lock. */
} EngineSetup;

typedef struct {
    const Observer *hooks;
    void *self;
} Registration;

struct Engine {
    const char *home;
    size_t jobs;
    bool is_service;
    EngineMood mood;
    State *state;
    Scheduler *scheduler;
    Loop loop;
    Executors executors;
    int lock_fd;

    SharedDag **dags; /* The current version of each DAG that it knows. */
    size_t dag_count;
    TAILQ_HEAD(, Run) runs;
    TAILQ_HEAD(, Attempt) attempts;
    TAILQ_HEAD(, Chore) chores;
    Registration *observers;
    size_t observer_count;

    Watch signals;
    Watch doorbell;
    bool was_rung;
    bool must_ring;      /* Other engines may be waiting for what this turn did. */
    bool order_is_stale; /* What runs wait for must be looked at again: see order.h. */
    bool must_hurry;     /* Something has happened that calls for another turn at once. */
    int64_t ring_again_ms;
    int64_t sync_ms;
    int64_t lease_sample_ms;
};

/* From here on the process hears SIGINT, SIGTERM and SIGHUP only through the loop. */
bool engine_open(const EngineSetup *setup, Engine **out, Error *err);

/* Kills what it started and is still running. */
void engine_release(Engine **released);

/* Adds an observer whose `open` is not needed. `self` must outlive the engine. */
void engine_observe(Engine *engine, const Observer *hooks, void *self);

/* Makes `dag` the current version of its name; the engine becomes one of its users. */
void engine_set_dag(Engine *engine, SharedDag *dag);
void engine_drop_dag(Engine *engine, const char *name);

/* Each gives NULL if the engine has no such thing. */
SharedDag *engine_find_dag(const Engine *engine, const char *name);
Run *engine_find_run(const Engine *engine, int64_t run_id);

/* Turns until nothing is left that could go on, or a signal says to end. False only when state.db
 * cannot be written; how the runs fared is in them. */
bool engine_drive(Engine *engine, Error *err);

/* Calls one of the observers' hooks on all that have it. */
#define ENGINE_NOTIFY(engine, hook, ...)                                                           \
    for (size_t observer_ = 0; observer_ < (engine)->observer_count; observer_++) {                \
        const Registration *told_ = &(engine)->observers[observer_];                               \
                                                                                                   \
        if (told_->hooks->hook)                                                                    \
            told_->hooks->hook(told_->self, ##__VA_ARGS__);                                        \
    }
