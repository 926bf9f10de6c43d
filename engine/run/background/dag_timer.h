/* For an observer that visits each of the engine's DAGs now and then, each in its own time. */
#pragma once

#include "engine/run/core/engine.h"

typedef struct Round {
    Engine *engine;
    char *dag;
    int64_t due_ms;
    bool is_under_way; /* The visitor sets it while a chore has this round as its context. */
    int64_t note;      /* The visitor's own, */
    json_t *subjects;  /* as is this, which the round releases. */
    LIST_ENTRY(Round) siblings;
} Round;

typedef struct Rounds {
    Engine *engine;
    LIST_HEAD(, Round) all;
} Rounds;

/* The next visit is at `round->due_ms`, which is NEVER_MS until the visitor sets it. */
typedef void Visitor(Round *round, const Dag *dag, int64_t now_ms);

/* Brings the next visit to a DAG forward to `due_ms`. */
void rounds_call_for(Rounds *rounds, const char *dag, int64_t due_ms);

/* Visits those that are due, unless the engine is ending. */
void rounds_make(Rounds *rounds, Visitor *visit, int64_t now_ms);

/* These serve as an Observer's hooks, whose `self` is then the Rounds. A DAG that is loaded or
 * edited is due at once. */
void *rounds_open(Engine *engine);
void rounds_close(void *rounds);
void rounds_hear_dag(void *rounds, const Dag *dag);
int64_t rounds_wake_ms(void *rounds);
