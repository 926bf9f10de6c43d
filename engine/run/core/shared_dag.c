#include "engine/run/core/shared_dag.h"

#include <stdlib.h>

#include "base/memory.h"

SharedDag *shared_dag_new(Dag **dag)
{
    SharedDag *shared = memory_new(1, sizeof(SharedDag));

    *shared = (SharedDag){*dag, 1};
    *dag = NULL;
    return shared;
}

SharedDag *shared_dag_use(SharedDag *shared)
{
    shared->users++;
    return shared;
}

void shared_dag_release(SharedDag **shared)
{
    if (*shared && --(*shared)->users == 0) {
        dag_release(&(*shared)->dag);
        free(*shared);
    }
    *shared = NULL;
}
