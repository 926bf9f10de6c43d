/* The rows of a target that one load replaces, and that a rollback of it puts back.
 *
 * A row that was published by date has NULL in RUN_COLUMN, if the target has that column. Such rows
 * belong to the latest run that replaced their whole date, so `publish.slice` may be changed at any
 * time. */
#pragma once

#include "tasks/warehouses/protocol/publish_log.h"

typedef struct {
    Scope scope;
    const char *night;
    const char *run;
    LogEntry replaced;        /* The newest load that has written to it, if any. */
    LogEntry whole_night;     /* In SCOPE_RUN: the latest load of the whole night, if any. */
    bool includes_unlabelled; /* In SCOPE_RUN: the night's rows that name no run are this one's. */
} Slice;

/* Of the job's own run. After publish_log_refresh. */
bool slice_find(PublishLog *log, Scope scope, Slice *out, Error *err);

/* The rows that a published load has written. */
Slice slice_of_entry(const LogEntry *entry);

/* Conditions on a row of `target`: it is in the slice, and it is of the slice's night but names no
 * run. */
const char *slice_condition(Warehouse *warehouse, const TableInfo *target, const Slice *slice);
const char *slice_unlabelled(Warehouse *warehouse, const TableInfo *target, const Slice *slice);
