/* Carries out what people ask of a run: retry, skip and cancel. */
#pragma once

#include "engine/run/core/run.h"
#include "engine/state/requests.h"

/* Answers the waiting requests about the engine's runs, and for a service about its DAGs' too. */
void request_handle_pending(Engine *engine);

/* Whether a service that has the DAG opens the run for this request. It would carry on with a run
 * that was only begun in part, so it takes one of those for a retry alone. */
bool request_suits_service(const RunRecord *run, const char *verb);

/* Waives the request's checks for a table, for this night. */
void request_apply_waivers(Run *run, const DagTable *table, const Request *request);
