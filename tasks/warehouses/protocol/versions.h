/* Earlier versions of a target, kept for `rollback`. Each is a private table, filled in the same
 * transaction as the publish that replaces it. */
#pragma once

#include "tasks/warehouses/protocol/load.h"

/* If the table keeps versions and its target exists: creates an empty backup, adds the step that
 * fills it with the rows of the load's slice, and names it in `*backup`. */
bool versions_plan_backup(Load *load, Plan *plan, const char **backup, Error *err);

/* Drops the backups beyond `publish.keep_versions`, and those of loads that were rolled back. */
bool versions_prune(PublishLog *log, const TableSettings *settings, Error *err);

/* How many rollbacks undo all the loads after the entry `seq`; 0 if not enough versions are kept.
 */
bool versions_count_since(PublishLog *log, int64_t seq, int64_t *out, Error *err);

typedef struct {
    const TableSettings **items;
    size_t count;
} TableList;

/* Restores the version before the last load of each table, all in one transaction. One whose last
 * load is of an earlier night than another's was not published with it, and is left alone. Appends
 * {name, load_id, undone, restored, rows} to `report` for each that changed.
 */
bool versions_roll_back(Warehouse *warehouse, TableList tables, const char *note, json_t *report,
                        Error *err);
