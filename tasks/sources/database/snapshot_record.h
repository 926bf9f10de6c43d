/* What the readers and the holder of a shared snapshot know of each other:
 *
 *   {"version": 1, "connection": "erp", "moment": "00000003-0000001B-1", "is_second": false,
 *    "tables": {"orders": "read", "lines": "waiting", "stock": "unusable"}}
 *
 * `tables` has those that the snapshot was taken for. */
#pragma once

#include <jansson.h>

#include "base/error.h"

#define MEMBER_WAITING "waiting"
#define MEMBER_READ "read"
#define MEMBER_UNUSABLE "unusable"

/* Locked from `open` until `release`. Start it as {.lock_fd = -1}. */
typedef struct {
    const char *folder;
    int lock_fd;
    json_t *document; /* NULL until a snapshot has been taken. */
} SnapshotRecord;

bool snapshot_record_open(SnapshotRecord *record, const char *folder, Error *err);
bool snapshot_record_save(SnapshotRecord *record, Error *err);
void snapshot_record_release(SnapshotRecord *record);

/* Starts afresh, with nobody waiting. */
void snapshot_record_reset(SnapshotRecord *record, const char *connection, const char *snapshot_id);

/* Whether some table was read at a snapshot before this one. */
bool snapshot_record_is_retaken(const SnapshotRecord *record);

const char *snapshot_record_id(const SnapshotRecord *record);
bool snapshot_record_is(const SnapshotRecord *record, const char *table, const char *state);
void snapshot_record_set(SnapshotRecord *record, const char *table, const char *state);
bool snapshot_record_is_awaited(const SnapshotRecord *record);

/* Readers share a lock for as long as `*fd` is open, so even a killed one stops counting. */
bool snapshot_start_reading(const char *folder, int *fd, Error *err);
bool snapshot_is_being_read(const char *folder);
