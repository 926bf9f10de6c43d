#include "tasks/warehouses/protocol/publish_plan.h"

#include "base/document.h"
#include "base/text.h"
#include "tasks/rows/value.h"
#include "tasks/warehouses/sql.h"

typedef struct {
    Load *load;
    Warehouse *warehouse;
    const ColumnMapping *mapping;
    Plan *plan;
    const char *target;
    const char *failure_message;
    int64_t rows_before;
    int64_t rows_to_store;
    Effect effect;
} Change;

/* The staged rows that are to be stored, as `s`, after any joins. It ends in a WHERE clause. */
static const char *stored_rows(const Change *change, const char *joins)
{
    return sql_format(change->warehouse, "%s%s WHERE %s", load_rows(change->load), joins,
                      load_row_is_stored(change->load));
}

/* With `keeps_old`, a column that a change does not mention takes its value from the row `o`. */
static const char *new_value(const Change *change, const MappedColumn *mapped, bool keeps_old)
{
    if (!keeps_old)
        return mapped->conversion.value;
    return sql_format(change->warehouse, "CASE WHEN %s THEN %s ELSE o.%s END",
                      load_row_mentions(change->load, mapped->staged), mapped->conversion.value,
                      mapped->name);
}

static void plan_insert(Change *change, const char *source, bool keeps_old, int64_t rows)
{
    SCOPED(buffer_release) Buffer names = {0};
    SCOPED(buffer_release) Buffer values = {0};
    const ColumnMapping *mapping = change->mapping;

    for (size_t i = 0; i < mapping->count; i++) {
        sql_list_add(&names, ", ", "%s", mapping->columns[i].name);
        sql_list_add(&values, ", ", "%s", new_value(change, &mapping->columns[i], keeps_old));
    }
    if (mapping->slice) {
        sql_list_add(&names, ", ", "%s", mapping->slice);
        sql_list_add(&values, ", ", "%s",
                     sql_date(change->warehouse, change->warehouse->job->spec.date));
    }
    if (rows > 0)
        plan_affect(change->plan,
                    sql_format(change->warehouse, "INSERT INTO %s (%s) SELECT %s FROM %s",
                               change->target, buffer_text(&names), buffer_text(&values), source),
                    rows, change->failure_message);
}

/* `doomed` is the target with a WHERE clause. */
static void plan_delete(Change *change, const char *doomed, int64_t rows)
{
    if (rows > 0)
        plan_affect(change->plan, sql_format(change->warehouse, "DELETE FROM %s", doomed), rows,
                    change->failure_message);
}

/* Staging has the target's very columns, in its order, and no row is left out. */
static bool is_plain_copy(const Change *change)
{
    const Load *load = change->load;
    const ColumnMapping *mapping = change->mapping;

    if (!change->warehouse->driver->dialect->prefers_star || mapping->slice ||
        mapping->count != load->manifest.schema.count ||
        (load->target.exists && mapping->count != load->target.column_count))
        return false;
    for (size_t i = 0; i < mapping->count && load->target.exists; i++) {
        const MappedColumn *mapped = &mapping->columns[i];

        if (!text_equal(mapped->column.name, load->target.columns[i].name) ||
            !text_equal(mapped->conversion.value, load_value(load, mapped->staged->name)))
            return false;
    }
    return true;
}

static void plan_insert_all(Change *change, int64_t deleted)
{
    if (is_plain_copy(change))
        plan_affect(change->plan,
                    sql_format(change->warehouse, "INSERT INTO %s SELECT * FROM %s", change->target,
                               change->load->staging.sql),
                    change->rows_to_store, change->failure_message);
    else
        plan_insert(change, stored_rows(change, ""), false, change->rows_to_store);
    change->effect = (Effect){
        .inserted = change->rows_to_store,
        .deleted = deleted,
        .target_rows = change->rows_before - deleted + change->rows_to_store,
    };
}

/* DELETE, since a reader with an earlier snapshot would find a truncated or swapped table empty. */
static void plan_replace(Change *change)
{
    if (change->rows_before > 0)
        plan_affect(change->plan, sql_delete_all(change->warehouse, &change->load->log.target),
                    change->rows_before, change->failure_message);
    plan_insert_all(change, change->rows_before);
}

static bool plan_slice(Change *change, Error *err)
{
    const char *slice = sql_format(
        change->warehouse, "%s WHERE %s", change->target,
        sql_in_slice(change->warehouse, &change->load->target, change->warehouse->job->spec.date));
    int64_t rows = 0;

    if (change->rows_before > 0 && !sql_count(change->warehouse, slice, &rows, err))
        return false;
    plan_delete(change, slice, rows);
    plan_insert_all(change, rows);
    return true;
}

/* The target's rows whose hashes a diff marks as deleted. */
static const char *deleted_hashes(const Load *load)
{
    const char *hash = sql_name(load->warehouse, HASH_COLUMN);

    return sql_format(load->warehouse, "%s WHERE %s IN (SELECT s.%s FROM %s AS s WHERE %s)",
                      load->log.target.sql, hash, hash, load->staging.sql,
                      load_row_is_deletion(load));
}

/* The delta says how many rows go, which spares a scan of the target. */
static bool plan_diff(Change *change, Error *err)
{
    Load *load = change->load;
    const Delta *delta = &load->manifest.delta;

    plan_delete(change, deleted_hashes(load), delta->rows_to_delete);
    plan_insert_all(change, delta->rows_to_delete);
    if (change->effect.target_rows != delta->target_rows)
        return load_refuse(load, REMEDY_EXTRACT_IN_FULL, err,
                           "this delta would leave %s rows in %s, and the source has %s",
                           units_count(change->effect.target_rows).text, load->log.label,
                           units_count(delta->target_rows).text);
    change->effect = (Effect){delta->inserted, delta->updated, delta->deleted, delta->target_rows};
    return true;
}

bool change_check_deletions(Load *load, Error *err)
{
    int64_t expected = load->manifest.delta.rows_to_delete;
    int64_t rows;

    if (!load_is_diff_delta(load) || expected == 0)
        return true;
    if (!sql_count(load->warehouse, deleted_hashes(load), &rows, err))
        return false;
    return rows == expected ||
           load_refuse(load, REMEDY_EXTRACT_IN_FULL, err,
                       "the target %s was changed by somebody else: it has %s of the %s rows that "
                       "this delta deletes",
                       load->log.label, units_count(rows).text, units_count(expected).text);
}

static size_t key_length(const Change *change)
{
    return json_array_size(load_upsert_key(change->load));
}

static const MappedColumn *key_column(const Change *change, size_t position)
{
    const json_t *name = json_array_get(load_upsert_key(change->load), position);

    return column_mapping_find(change->mapping, json_string_value(name));
}

/* The row `t` has the staged row's key. */
static const char *same_key(const Change *change)
{
    SCOPED(buffer_release) Buffer condition = {0};

    for (size_t i = 0; i < key_length(change); i++) {
        const MappedColumn *key = key_column(change, i);
        sql_list_add(&condition, " AND ", "t.%s = %s", key->name, key->conversion.value);
    }
    return sql_list_keep(change->warehouse, &condition);
}

/* Joins, as `o`, the row that each staged row was before tonight. */
static const char *join_old_rows(const Change *change)
{
    Warehouse *warehouse = change->warehouse;
    SCOPED(buffer_release) Buffer condition = {0};

    for (size_t i = 0; i < key_length(change); i++) {
        const MappedColumn *key = key_column(change, i);
        const char *was = sql_format(warehouse, OLD_KEY_PREFIX "%s", key->staged->name);
        Conversion conversion = {.value = load_value(change->load, was)};

        warehouse->driver->dialect->convert(warehouse->arena, key->staged->type, &key->column,
                                            &conversion);
        sql_list_add(&condition, " AND ", "o.%s = %s", key->name, conversion.value);
    }
    return sql_format(warehouse, " LEFT JOIN %s AS o ON %s", change->target,
                      buffer_text(&condition));
}

/* Sets `*out` if any change leaves a column as it was, and refuses one whose row is not there. */
static bool check_old_rows(const Change *change, bool *out, Error *err)
{
    Warehouse *warehouse = change->warehouse;
    const Load *load = change->load;
    const Column *absent = load_find_column(load, ABSENT_COLUMN);
    const MappedColumn *key = key_column(change, 0);
    Rows orphans = {0};

    *out =
        absent && absent->staging_only &&
        load->manifest.totals[absent - load->manifest.schema.columns].nulls < load->manifest.rows;
    if (!*out)
        return true;

    bool exists = load->target.exists;
    const char *sql = sql_format(
        warehouse, "SELECT %s FROM %s AND %s IS NOT NULL%s LIMIT 1", key->conversion.value,
        stored_rows(change, exists ? join_old_rows(change) : ""), load_value(load, ABSENT_COLUMN),
        exists ? sql_format(warehouse, " AND o.%s IS NULL", key->name) : "");
    if (!warehouse->driver->query(warehouse, sql, &orphans, err))
        return false;
    return orphans.count == 0 ||
           error_set(err, ERROR_DATA,
                     "the change to %s = %s leaves some columns as they were, but %s has no such "
                     "row to take them from; load the row whole first",
                     key->column.name, value_excerpt(value_of(rows_text(&orphans, 0, 0))).text,
                     load->log.label);
}

static bool is_key_column(const Change *change, const MappedColumn *mapped)
{
    for (size_t i = 0; i < key_length(change); i++) {
        if (key_column(change, i) == mapped)
            return true;
    }
    return false;
}

static void plan_update(Change *change, bool keeps_old, int64_t rows)
{
    SCOPED(buffer_release) Buffer values = {0};
    SCOPED(buffer_release) Buffer settings = {0};
    SCOPED(buffer_release) Buffer condition = {0};

    for (size_t i = 0; i < change->mapping->count; i++) {
        const MappedColumn *mapped = &change->mapping->columns[i];

        sql_list_add(&values, ", ", "%s AS %s", new_value(change, mapped, keeps_old), mapped->name);
        if (is_key_column(change, mapped))
            sql_list_add(&condition, " AND ", "t.%s = n.%s", mapped->name, mapped->name);
        else
            sql_list_add(&settings, ", ", "%s = n.%s", mapped->name, mapped->name);
    }
    if (rows == 0 || settings.size == 0)
        return;
    plan_affect(change->plan,
                sql_format(change->warehouse,
                           "UPDATE %s AS t SET %s FROM (SELECT %s FROM %s) AS n WHERE %s",
                           change->target, buffer_text(&settings), buffer_text(&values),
                           stored_rows(change, keeps_old ? join_old_rows(change) : ""),
                           buffer_text(&condition)),
                rows, change->failure_message);
}

/* The target's rows whose keys are marked as deleted. */
static const char *deleted_keys(const Change *change)
{
    SCOPED(buffer_release) Buffer names = {0};
    SCOPED(buffer_release) Buffer values = {0};
    const char *select = change->warehouse->driver->dialect->select_tuple;

    for (size_t i = 0; i < key_length(change); i++) {
        sql_list_add(&names, ", ", "t.%s", key_column(change, i)->name);
        sql_list_add(&values, ", ", "%s", key_column(change, i)->conversion.value);
    }
    return sql_format(change->warehouse, "%s AS t WHERE (%s) IN (%s %s FROM %s WHERE %s)",
                      change->target, buffer_text(&names),
                      key_length(change) > 1 ? select : "SELECT", buffer_text(&values),
                      load_rows(change->load), load_row_is_deletion(change->load));
}

static bool count_upserts(Change *change, const char *join, Error *err)
{
    Warehouse *warehouse = change->warehouse;
    const char *sql = sql_format(warehouse, "SELECT COUNT(*), COUNT(t.%s) FROM %s",
                                 key_column(change, 0)->name, stored_rows(change, join));
    Rows rows = {0};

    change->effect.inserted = change->rows_to_store;
    if (change->rows_before == 0)
        return true;
    if (!warehouse->driver->query(warehouse, sql, &rows, err))
        return false;
    change->effect.updated = rows_integer(&rows, 0, 1);
    change->effect.inserted = rows_integer(&rows, 0, 0) - change->effect.updated;
    return change->load->manifest.mode != MODE_CHANGES ||
           sql_count(warehouse, deleted_keys(change), &change->effect.deleted, err);
}

static bool plan_upsert(Change *change, Error *err)
{
    Warehouse *warehouse = change->warehouse;
    Effect *effect = &change->effect;
    const char *join =
        sql_format(warehouse, " LEFT JOIN %s AS t ON %s", change->target, same_key(change));
    bool keeps_old;

    if (!check_old_rows(change, &keeps_old, err) || !count_upserts(change, join, err))
        return false;
    effect->target_rows = change->rows_before + effect->inserted - effect->deleted;

    const char *joins = sql_format(warehouse, "%s%s", join, keeps_old ? join_old_rows(change) : "");
    const char *new_rows =
        effect->updated == 0 && !keeps_old
            ? stored_rows(change, "")
            : sql_format(warehouse, "%s AND t.%s IS NULL", stored_rows(change, joins),
                         key_column(change, 0)->name);
    if (keeps_old) {
        /* A row may take values from one that is about to be overwritten or deleted, so these come
         * in the order that reads each old row while it is intact. The update meets the new rows
         * too, and gives them the values that they already have. */
        plan_insert(change, new_rows, true, effect->inserted);
        plan_update(change, true, effect->inserted + effect->updated);
        plan_delete(change, deleted_keys(change), effect->deleted);
    } else {
        /* This order frees the values of a unique index before they are used again. */
        plan_delete(change, deleted_keys(change), effect->deleted);
        plan_update(change, false, effect->updated);
        plan_insert(change, new_rows, false, effect->inserted);
    }
    return true;
}

static bool plan_mode(Change *change, Error *err)
{
    if (load_upsert_key(change->load))
        return plan_upsert(change, err);
    if (load_is_diff_delta(change->load))
        return plan_diff(change, err);
    if (change->load->manifest.mode == MODE_NIGHTLY)
        return plan_slice(change, err);
    plan_replace(change);
    return true;
}

static bool count_rows_to_store(Change *change, Error *err)
{
    const Load *load = change->load;

    change->rows_to_store = load->manifest.rows;
    if (!load_find_column(load, OP_COLUMN) &&
        !document_get(load->settings, "validate-counts.dedupe"))
        return true;
    return sql_count(change->warehouse, stored_rows(change, ""), &change->rows_to_store, err);
}

bool change_plan(Load *load, Plan *plan, Effect *out, Error *err)
{
    Change change = {
        .load = load,
        .warehouse = load->warehouse,
        .mapping = &load->mapping,
        .plan = plan,
        .target = load->log.target.sql,
        .failure_message =
            sql_format(load->warehouse,
                       "%s did not change by the expected number of rows: another writer, "
                       "a trigger or a rule has interfered",
                       load->log.label),
    };

    if (!load_count_target(load, &change.rows_before, err) || !count_rows_to_store(&change, err) ||
        !plan_mode(&change, err))
        return false;
    sql_assert_count(plan, change.target, change.effect.target_rows, change.failure_message);
    *out = change.effect;
    return true;
}

bool change_count_duplicates(const Load *load, int64_t *out, Error *err)
{
    int64_t kept = load->manifest.rows;

    if (document_get(load->settings, "validate-counts.dedupe") &&
        !sql_count(load->warehouse, load_rows(load), &kept, err))
        return false;
    *out = load->manifest.rows - kept;
    return true;
}
