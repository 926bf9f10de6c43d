/* Makes a service start its DAGs' nights when they are due, catch up after an outage, and resume
 * the runs that were left unfinished. */
#pragma once

#include "engine/run/core/engine.h"

/* Before any DAG is set. It lasts as long as the engine. */
void scheduled_runs_attach(Engine *engine);
