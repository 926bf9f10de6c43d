/* The table of executors, and those that an engine has open. */
#pragma once

#include "engine/process/executors/executor.h"

/* Each opens when it is first needed. */
typedef struct {
    Loop *loop;
    Executor *first;
} Executors;

/* An unknown name, or NULL, gives the local executor. */
Executor *executors_get(Executors *executors, const char *name);

/* The name in an `executor` setting, which is a name or {name: settings}; NULL for NULL. */
const char *executor_name_in(const json_t *setting);

int64_t executors_watch(Executors *executors, int64_t now_ms);
void executors_release(Executors *executors);
