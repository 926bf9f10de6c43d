/* How much work each task of a night is expected to be. Arrays have one element per task. */
#pragma once

#include "engine/dag/dag.h"

typedef enum {
    BASIS_GUESSED,   /* Nothing is known of it. */
    BASIS_ESTIMATED, /* From sizes, at assumed speeds. */
    BASIS_MEASURED,  /* From earlier nights. */
} Basis;
enum { BASIS_COUNT = BASIS_MEASURED + 1 };

/* What a step takes whatever its size. */
enum { WORKLOAD_STARTING_MS = 50 };

/* A task takes `busy_ms`, or as long as its links need for `link_bytes` if that is longer. */
typedef struct {
    Basis basis;
    int64_t busy_ms;
    int64_t link_bytes;
    int64_t part_bytes; /* The size of its table's parts that the figures above go with, or 0. */
    double second_link_share; /* Of `link_bytes`, for a task with two links. */
} Workload;

/* The part of `link_bytes` that crosses one of the task's links. */
double workload_bytes_on_link(Workload workload, size_t position);

typedef struct {
    int64_t source_bytes;
    int64_t shipped_bytes; /* The changed share of those. */
    int64_t part_bytes;    /* That share, compressed. */
} TableSizes;

/* The speed of a step that has never been measured: source bytes per second for extract, part bytes
 * for transfer, and shipped bytes for the rest. */
int64_t workload_assumed_speed(Step step);

Workload workload_from_sizes(const DagTask *step, TableSizes sizes);

/* From what earlier nights recorded. They may have had no link yet, or resumed a transfer, so the
 * parts' size is a floor for the traffic. */
Workload workload_from_records(const DagTask *task, int64_t busy_ms, int64_t link_bytes,
                               int64_t part_bytes);

/* From the table's `estimate`, if it has one. `in_full` disregards `changed`. */
bool workload_estimated_sizes(const DagTable *table, bool in_full, TableSizes *out);

/* What can be said without history; the caller frees it. */
Workload *workloads_from_estimates(const Dag *dag);

/* Each task's duration with its links to itself, for the scheduler; the caller frees it. */
int64_t *workload_expected_ms(const Dag *dag, const Workload *workloads);
