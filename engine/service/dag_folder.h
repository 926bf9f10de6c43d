/* Keeps a service's DAGs in step with the files of its folder. A file that stops loading, or takes
 * a name that another has, keeps its last good version in service and has its error recorded. */
#pragma once

#include "engine/run/core/engine.h"

/* Reads the folder, which is absolute, and watches it for as long as the engine lasts. */
bool dag_folder_attach(Engine *engine, const char *folder, Error *err);
