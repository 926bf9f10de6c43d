/* The attempts that an engine has under way, from the scheduler's choice to their end. */
#pragma once

#include "engine/run/core/run.h"
#include "engine/schedule/link_demand.h"

typedef enum {
    STOP_NONE,
    STOP_TIMEOUT,
    STOP_STALL,
    STOP_INTERRUPT, /* Its engine is ending, or has died. It runs again at no cost. */
    STOP_CANCEL,
    STOP_SKIP,
    STOP_RETRY,
} StopCause;

/* An attempt's share of its links; leases.c keeps it. */
typedef struct {
    bool is_written;
    int64_t grants[TASK_MAX_LINKS];
    Demand demand;
} Lease;

typedef struct Attempt {
    Run *run;
    size_t task;
    AttemptKey key;
    int64_t started_ms;
    Process process;
    bool is_launched;
    bool is_adopted;
    Lease lease;

    /* Time in a queue or without a lease counts towards neither its timeout nor a stall. */
    bool is_starved; /* One of its leases is 0. */
    int64_t idle_ms;
    int64_t idle_since_ms; /* 0 unless it is idle now. */
    int64_t last_sign_ms;

    StopCause stop_cause;
    bool must_be_asked; /* To stop; it has not been yet. */
    int64_t kill_ms;

    Arena arena;
    TAILQ_ENTRY(Attempt) siblings;
} Attempt;

/* Records an attempt of a task that the scheduler has picked, unless the task has to wait for disk
 * space. attempts_launch starts its process, once that is committed. */
void attempt_begin(Run *run, size_t task, int64_t now_ms);
void attempts_launch(Engine *engine);

/* Takes over the tasks that a run's last engine left running. */
void attempts_recover(Run *run);

/* Finds their tasks again after run->dag was replaced. */
void attempts_follow_graph(Run *run);

const DagTask *attempt_task(const Attempt *attempt);

/* NULL unless the task is running. */
Attempt *attempt_of_task(const Run *run, size_t task);

/* What it last reported, read from its folder; all 0 for a command. */
AttemptProgress attempt_progress(const Attempt *attempt);

/* When a step last reported, or a command last wrote to its log; 0 if it has not. */
int64_t attempt_last_output_ms(const Attempt *attempt);

/* Asks it to end, and kills it if it takes long. `reason` is for people, and may be NULL. */
void attempt_stop(Attempt *attempt, StopCause cause, const char *reason);

/* Stops them all; `at_once` kills them. */
void attempts_interrupt(Engine *engine, bool at_once);

/* Enforces timeouts. Returns when it next has to look, or NEVER_MS. */
int64_t attempts_supervise(Engine *engine, int64_t now_ms);

/* False if all that is left are survivors of runs that the engine only amends. */
bool attempts_need_engine(const Engine *engine);

/* For an engine that is being released. */
void attempts_discard(Engine *engine);

/* As they are stored. */
const char *stop_cause_name(StopCause cause);
StopCause stop_cause_named(const char *name);
