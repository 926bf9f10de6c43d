/* All that the web server may know: questions about a home folder, answered as the JSON documents
 * of docs/api.md. The engine implements them, and nothing here can change anything. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

/* Stands for a run's id: the DAG's newest run. */
#define LATEST_RUN "latest"

/* The names come straight from a client. A member that does not apply is NULL or 0. */
typedef struct {
    const char *home;
    const char *dag;
    const char *run;
    const char *name;   /* Of a table or a task. */
    int64_t attempt;    /* 0 for the latest. */
    const char *before; /* Lists only the runs older than this one. */
    int64_t limit;      /* The most runs to list. */
} StatusQuery;

/* The caller owns `*out`. Asking about something that does not exist is an ERROR_MISSING. */
typedef bool StatusAnswer(const StatusQuery *query, json_t **out, Error *err);

typedef struct {
    StatusAnswer *overview; /* The service, and every DAG with its latest run in brief. */
    StatusAnswer *history;  /* A page of a DAG's runs, newest first, with each table's outcome. */
    StatusAnswer *trends;   /* Failures, retries and durations over a DAG's latest runs. */
    StatusAnswer *run;
    StatusAnswer *timeline; /* A run's attempts and link windows. */
    StatusAnswer *table;    /* A table's figures in a run and in the nights before it. */
    StatusAnswer *task;     /* A task with all of its attempts. */

    /* The log of a recorded attempt. The path is built from the record, never from the query. */
    bool (*log_path)(const StatusQuery *query, Arena *arena, const char **out, Error *err);
} StatusView;
