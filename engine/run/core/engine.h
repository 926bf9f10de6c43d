/* What all parts of a running engine share. main_loop.h describes how they work together. */
#pragma once

#include <sys/queue.h>

#include "engine/process/executors/executors.h"
#include "engine/run/core/observer.h"
#include "engine/run/core/shared_dag.h"
#include "engine/schedule/scheduler.h"
#include "engine/state/state.h"

typedef enum {
    ENGINE_WORKING,
    ENGINE_DRAINING, /* After SIGTERM: it starts no task, and ends when those running have. */
    ENGINE_STOPPING, /* After SIGINT or a second signal: it stops them. */
} EnginePhase;

typedef struct {
    const Observer *hooks;
    void *self;
} Registration;

struct Engine {
    const char *home;
    size_t jobs;
    bool is_service;
    EnginePhase phase;
    State *state;
    Scheduler *scheduler;
    Loop loop;
    Executors executors;
    int lock_fd;

    SharedDag **dags; /* The current version of each DAG that it knows. */
    size_t dag_count;
    TAILQ_HEAD(, Run) runs;
    TAILQ_HEAD(, Attempt) attempts;
    TAILQ_HEAD(, BackgroundAction) background_actions;
    Registration *observers;
    size_t observer_count;

    Watch signals;
    Watch state_changes; /* Announced by other processes: see ownership.h. */
    bool must_reread_state;
    bool must_announce_change; /* Other engines may be waiting for what this iteration did. */
    bool order_is_stale;       /* What runs wait for must be looked at again: see order.h. */
    bool must_not_sleep;       /* Another iteration is needed at once. */
    int64_t reread_again_ms;
    int64_t sync_ms;
    int64_t lease_sample_ms;
};

/* Adds an observer whose `open` is not needed. `self` must outlive the engine. */
void engine_observe(Engine *engine, const Observer *hooks, void *self);

/* Makes `dag` the current version of its name; the engine becomes one of its users. */
void engine_set_dag(Engine *engine, SharedDag *dag);
void engine_drop_dag(Engine *engine, const char *name);

/* NULL if the engine has no such DAG. */
SharedDag *engine_find_dag(const Engine *engine, const char *name);

/* Calls one of the observers' hooks on all that have it. */
#define ENGINE_NOTIFY(engine, hook, ...)                                                           \
    for (size_t observer_ = 0; observer_ < (engine)->observer_count; observer_++) {                \
        const Registration *registration_ = &(engine)->observers[observer_];                       \
                                                                                                   \
        if (registration_->hooks->hook)                                                            \
            registration_->hooks->hook(registration_->self, ##__VA_ARGS__);                        \
    }
