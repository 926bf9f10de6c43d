/* What a Dag owns beside its arena. Private to engine/dag. */
#pragma once

#include "base/buffer.h"
#include "base/settings/running.h"
#include "engine/dag/name_index.h"

typedef struct DagStorage {
    struct DagTable *tables;
    struct DagTask *tasks;
    NameIndex table_names;
    NameIndex task_names; /* Of free tasks; a step is found through its table. */
    NameIndex pool_names;
    json_t *holidays;        /* By calendar file, an object whose keys are its dates. */
    RunningSettings running; /* What every task inherits. */
    json_t *executors;
    Buffer frozen;
} DagStorage;
