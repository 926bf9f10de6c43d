/* Works out what of one DAG has outlived its `retention`. */
#pragma once

#include "engine/run/core/engine.h"
#include "engine/state/retention.h"

typedef struct {
    Engine *engine;
    const Dag *dag;
    int64_t now_ms;
    int64_t next_ms; /* When the first of what it has spared will be due. */
    StoredLoad *loads;
    size_t load_count;
    Arena arena;
} Survey;

/* Begins a transaction, so that no engine takes up a run between a look and a removal. */
void survey_open(Survey *survey, Engine *engine, const Dag *dag, int64_t now_ms);
void survey_release(Survey *survey);

/* Its landing objects and its staging table are there, and due to go. */
bool survey_wants_cleaned(Survey *survey, const StoredLoad *load);

/* Removes the history that is due, and gives a new array of the paths in the home that are. If they
 * are not removed after all, the next survey finds them again. */
json_t *survey_clear_home(Survey *survey);
