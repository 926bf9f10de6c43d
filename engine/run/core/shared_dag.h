/* A Dag with several users: the file's current version is usually also the graph of its runs. */
#pragma once

#include "engine/dag/dag.h"

typedef struct {
    Dag *dag;
    int users;
} SharedDag;

/* Takes `*dag`, and leaves NULL there. */
SharedDag *shared_dag_new(Dag **dag);

SharedDag *shared_dag_use(SharedDag *shared);
void shared_dag_release(SharedDag **shared);
