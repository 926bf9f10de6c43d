#include "tasks/warehouses/protocol/versions.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/crash_point.h"
#include "base/random.h"
#include "tasks/warehouses/protocol/audit.h"
#include "tasks/warehouses/protocol/group_order.h"
#include "tasks/warehouses/sql.h"

static const char *backup_prefix(const PublishLog *log)
{
    return sql_format(log->warehouse, "%sversion_%s_", log->prefix, log->tag);
}

/* Copies the columns that both tables have, but for those that a target computes itself. */
static const char *copy_rows(Warehouse *warehouse, const TableName *from,
                             const TableInfo *from_info, const TableName *into,
                             const TableInfo *into_info)
{
    SCOPED(buffer_release) Buffer names = {0};
    SCOPED(buffer_release) Buffer values = {0};
    const char *clause = warehouse->driver->dialect->keep_identities;

    for (size_t i = 0; i < from_info->column_count; i++) {
        const TableColumn *source = &from_info->columns[i];
        const TableColumn *column = table_find_column(into_info, source->name);

        if (column && !(column->computed_as && into->area == AREA_PUBLIC)) {
            sql_list_add(&names, ", ", "%s", sql_name(warehouse, column->name));
            sql_list_add(&values, ", ", "s.%s", sql_name(warehouse, source->name));
        }
    }
    return sql_format(warehouse, "INSERT INTO %s (%s)%s SELECT %s FROM %s AS s", into->sql,
                      buffer_text(&names), clause ? clause : "", buffer_text(&values), from->sql);
}

/* Named after the sequence number whose rows it holds and after its columns, so that the empty one
 * which a failed attempt leaves either serves the next attempt or is pruned. */
static const char *backup_name(const PublishLog *log, const TableInfo *target)
{
    SCOPED(buffer_release) Buffer columns = {0};

    for (size_t i = 0; i < target->column_count; i++)
        buffer_printf(&columns, "%s %s,", target->columns[i].name, target->columns[i].declared);
    return sql_format(log->warehouse, "%s%" PRId64 "_%s", backup_prefix(log), log->head.seq,
                      sql_tag(log->warehouse, buffer_text(&columns)));
}

bool versions_plan_backup(Load *load, Plan *plan, const char **backup, Error *err)
{
    Warehouse *warehouse = load->warehouse;
    const TableName *target = &load->log.target;
    TableDefinition definition = {.like = target};
    TableInfo info;

    if (load->settings->publish.keep_versions == 0 || !load->target.exists)
        return true;
    if (!sql_describe(warehouse, target, &info, err) ||
        !sql_locate(warehouse, AREA_PRIVATE, backup_name(&load->log, &info), &definition.name,
                    err) ||
        !warehouse->driver->create(warehouse, &definition, err))
        return false;

    const char *copy = copy_rows(warehouse, target, &info, &definition.name, &info);
    if (load->slice.scope != SCOPE_TABLE)
        copy = sql_format(warehouse, "%s WHERE %s", copy,
                          slice_condition(warehouse, &info, &load->slice));
    plan_execute(plan, copy);
    *backup = definition.name.name;
    return true;
}

static bool is_listed(const Rows *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++) {
        if (rows_text(names, i, 0) && strcasecmp(rows_text(names, i, 0), name) == 0)
            return true;
    }
    return false;
}

bool versions_prune(PublishLog *log, const TableSettings *settings, Error *err)
{
    Warehouse *warehouse = log->warehouse;
    const char *prefix = backup_prefix(log);
    Rows present = {0};
    Rows wanted;

    if (!warehouse->driver->list(warehouse, prefix, &present, err))
        return false;
    if (present.count == 0)
        return true;
    if (!publish_log_refresh(log, err) ||
        !publish_log_list_backups(log, settings->publish.keep_versions, &wanted, err))
        return false;
    for (size_t i = 0; i < present.count; i++) {
        const char *name = rows_text(&present, i, 0);
        bool awaits_next_load = strtoll(name + strlen(prefix), NULL, 10) >= log->head.seq;
        TableName table;

        if (awaits_next_load || is_listed(&wanted, name))
            continue;
        if (!sql_locate(warehouse, AREA_PRIVATE, name, &table, err) ||
            !warehouse->driver->drop(warehouse, &table, err))
            return false;
    }
    return true;
}

bool versions_count_since(PublishLog *log, int64_t seq, int64_t *out, Error *err)
{
    Warehouse *warehouse = log->warehouse;
    const char *sql =
        sql_format(warehouse,
                   "SELECT l.backup FROM %s AS l"
                   " WHERE l.target = %s AND l.seq > %" PRId64 " AND %s",
                   log->loads.sql, log->identity, seq, publish_log_not_rolled_back(log));
    Rows needed = {0};
    Rows present = {0};

    if (!warehouse->driver->query(warehouse, sql, &needed, err) ||
        !warehouse->driver->list(warehouse, backup_prefix(log), &present, err))
        return false;
    *out = (int64_t)needed.count;
    for (size_t i = 0; i < needed.count; i++) {
        const char *backup = rows_text(&needed, i, 0);

        if (!backup || !is_listed(&present, backup))
            *out = 0;
    }
    return true;
}

typedef struct {
    const TableSettings *settings;
    PublishLog log;
    LogEntry undone;
    const char *newest; /* The latest run whose rows the target then holds, or NULL. */
    Effect effect;
} Rollback;

static bool find_backup(Rollback *rollback, TableName *backup, TableInfo *info, Error *err)
{
    Warehouse *warehouse = rollback->log.warehouse;

    *info = (TableInfo){0};
    if (rollback->undone.backup &&
        (!sql_locate(warehouse, AREA_PRIVATE, rollback->undone.backup, backup, err) ||
         !sql_describe(warehouse, backup, info, err)))
        return false;
    return info->exists ||
           error_set(
               err, ERROR_CONFIG,
               "no earlier version of %s is kept; `publish.keep_versions: N` keeps the last N, "
               "starting with the next publish",
               rollback->log.label);
}

/* Adds the DELETE, and leaves in `target_rows` the rows that remain. */
static bool plan_delete(Rollback *rollback, const TableInfo *info, const char *failure_message,
                        Plan *plan, Error *err)
{
    Warehouse *warehouse = rollback->log.warehouse;
    const TableName *target = &rollback->log.target;
    const char *statement = sql_delete_all(warehouse, target);
    Slice undone = slice_of_entry(&rollback->undone);
    int64_t rows;

    if (info->cascades_to)
        return error_set(err, ERROR_CONFIG, "deleting rows from %s would cascade to %s",
                         rollback->log.label, info->cascades_to);
    if (undone.scope == SCOPE_RUN && !table_find_column(info, RUN_COLUMN))
        return error_set(err, ERROR_CONFIG,
                         "%s has lost its column " RUN_COLUMN ", by which the rows of %s are found",
                         rollback->log.label, undone.run);
    if (!sql_count(warehouse, target->sql, &rows, err))
        return false;
    rollback->effect.deleted = rows;
    if (undone.scope != SCOPE_TABLE) {
        const char *slice = sql_format(warehouse, "%s WHERE %s", target->sql,
                                       slice_condition(warehouse, info, &undone));

        statement = sql_format(warehouse, "DELETE FROM %s", slice);
        if (!sql_count(warehouse, slice, &rollback->effect.deleted, err))
            return false;
    }
    rollback->effect.target_rows = rows - rollback->effect.deleted;
    plan_affect(plan, statement, rollback->effect.deleted, failure_message);
    plan->deletes_end = plan->count;
    return true;
}

static bool plan_rollback(Rollback *rollback, Plan *plan, Error *err)
{
    PublishLog *log = &rollback->log;
    Warehouse *warehouse = log->warehouse;
    const char *failure_message =
        sql_format(warehouse, "%s changed during the rollback", log->label);
    TableName backup;
    TableInfo kept;
    TableInfo target;

    if (!find_backup(rollback, &backup, &kept, err) ||
        !sql_count(warehouse, backup.sql, &rollback->effect.inserted, err) ||
        !sql_describe(warehouse, &log->target, &target, err) ||
        !plan_delete(rollback, &target, failure_message, plan, err))
        return false;
    rollback->effect.target_rows += rollback->effect.inserted;
    plan_execute(plan, copy_rows(warehouse, &backup, &kept, &log->target, &target));
    sql_assert_count(plan, log->target.sql, rollback->effect.target_rows, failure_message);
    return true;
}

/* The new head is the restored one again, under a load id that no delta is based on. */
static bool make_log_entry(Rollback *rollback, NewLogEntry *out, Error *err)
{
    PublishLog *log = &rollback->log;
    uint64_t random;

    *out = (NewLogEntry){.log = log};
    if (!publish_log_find_seq(log, rollback->undone.seq - 1, &out->entry, err))
        return false;
    random_from_kernel(&random, sizeof random);

    /* Keeping the count that the restored load left shows if its rows were damaged since. */
    if (!out->entry.load_id || rollback->undone.scope != SCOPE_TABLE)
        out->entry.target_rows = rollback->effect.target_rows;
    out->entry.seq = log->head.seq + 1;
    out->entry.load_id = sql_format(log->warehouse, "rollback%016" PRIx64, random);
    out->entry.backup = NULL;
    out->entry.restored_seq = rollback->undone.seq - 1;
    return true;
}

/* Slices are published in any order, so the load before the undone one need not be the newest. */
static bool find_newest(Rollback *rollback, const LogEntry *restored, Error *err)
{
    const char *condition =
        sql_format(rollback->log.warehouse, "l.seq < %" PRId64 " ORDER BY l.scheduled_ms DESC",
                   rollback->undone.seq);
    LogEntry newest = *restored;

    if (rollback->undone.scope != SCOPE_TABLE &&
        !publish_log_find_where(&rollback->log, condition, &newest, err))
        return false;
    rollback->newest = newest.run;
    return true;
}

static json_t *describe_rollback(const Rollback *rollback, const LogEntry *head)
{
    return json_pack("{ss ss ss ss ss? ss? sI}", "name", rollback->settings->name, "load_id",
                     rollback->undone.load_id, "undone", rollback->undone.run, "head",
                     head->load_id, "restored", head->run, "newest", rollback->newest, "rows",
                     (json_int_t)rollback->effect.target_rows);
}

/* Keeps those whose last load is of the latest night among them. */
static bool choose_tables(Warehouse *warehouse, TableList tables, Rollback *all, size_t *count,
                          Error *err)
{
    int64_t latest_ms = INT64_MIN;

    for (size_t i = 0; i < tables.count; i++) {
        Rollback rollback = {.settings = tables.items[i]};

        if (!publish_log_locate(warehouse, rollback.settings, &rollback.log, err) ||
            !publish_log_refresh(&rollback.log, err) ||
            !publish_log_find_last(&rollback.log, &rollback.undone, err))
            return false;
        if (!rollback.undone.load_id || rollback.undone.scheduled_ms < latest_ms)
            continue;
        if (rollback.undone.scheduled_ms > latest_ms)
            *count = 0;
        latest_ms = rollback.undone.scheduled_ms;
        all[(*count)++] = rollback;
    }
    return *count > 0 || error_set(err, ERROR_CONFIG, "nothing has been published to roll back");
}

/* A failure may be only the loss of the reply, and repeating a rollback would go back twice. */
static bool commit(NewLogEntry *first, const Plan *plan, Error *err)
{
    Warehouse *warehouse = first->log->warehouse;
    LogEntry entry;
    Error unknown;

    crash_point("rollback.before_commit");
    if (warehouse->driver->run(warehouse, plan, err))
        return true;
    if (!publish_log_refresh(first->log, &unknown) ||
        !publish_log_find_load(first->log, first->entry.load_id, &entry, &unknown))
        return error_prefix(err, "look in load_audit before repeating it: the rollback may have "
                                 "been committed");
    return entry.load_id != NULL;
}

bool versions_roll_back(Warehouse *warehouse, TableList tables, const char *note, json_t *report,
                        Error *err)
{
    size_t capacity = tables.count;
    Rollback *all = arena_new(warehouse->arena, capacity, sizeof *all);
    NewLogEntry *additions = arena_new(warehouse->arena, capacity, sizeof *additions);
    AuditRow *rows = arena_new(warehouse->arena, capacity, sizeof *rows);
    TargetPlan *changes = arena_new(warehouse->arena, capacity, sizeof *changes);
    Plan plan = {.arena = warehouse->arena};
    size_t count = 0;

    if (!choose_tables(warehouse, tables, all, &count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        changes[i] = (TargetPlan){&all[i].log.target, {.arena = warehouse->arena}};
        publish_log_plan_advance(&all[i].log, &plan);
        if (!plan_rollback(&all[i], &changes[i].plan, err) ||
            !make_log_entry(&all[i], &additions[i], err) ||
            !find_newest(&all[i], &additions[i].entry, err))
            return false;
        rows[i] = (AuditRow){
            .log = &all[i].log,
            .table = all[i].settings->name,
            .run = all[i].undone.run,
            .load_id = additions[i].entry.load_id,
            .status = AUDIT_ROLLED_BACK,
            .note = note,
            .seq = additions[i].entry.seq,
            .effect = &all[i].effect,
        };
    }
    if (!group_order_by_foreign_keys(warehouse, &plan, changes, count, err))
        return false;
    publish_log_plan_entries(&plan, additions, count);
    if (!audit_plan_rows(&plan, rows, count, err) || !commit(&additions[0], &plan, err))
        return false;
    crash_point("rollback.after_commit");
    for (size_t i = 0; i < count; i++)
        json_array_append_new(report, describe_rollback(&all[i], &additions[i].entry));
    return true;
}
