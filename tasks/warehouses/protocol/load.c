#include "tasks/warehouses/protocol/load.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/document.h"
#include "base/text.h"
#include "tasks/rows/schema.h"
#include "tasks/warehouses/sql.h"

bool load_locate_staging(Warehouse *warehouse, const char *id, TableName *out, Error *err)
{
    return sql_locate(warehouse, AREA_STAGING, sql_format(warehouse, "nightjar_stage_%s", id), out,
                      err);
}

bool load_open(Warehouse *warehouse, const json_t *settings, const char *id, Load *out, Error *err)
{
    out->warehouse = warehouse;
    out->settings = settings;
    out->accept = document_get(warehouse->job->spec.arguments, "accept");
    out->table = document_text(settings, "name", "");
    out->id = id;
    return publish_log_locate(warehouse, settings, &out->log, err) &&
           load_locate_staging(warehouse, id, &out->staging, err);
}

void load_release(Load *load)
{
    manifest_release(&load->manifest);
}

bool load_read_manifest(Load *load, Error *err)
{
    const char *folder = job_load_folder(load->warehouse->job, load->table, load->id);

    if (load->manifest.load_id || manifest_read(folder, &load->manifest, err))
        return true;
    if (err->kind == ERROR_MISSING)
        load->remedy = REMEDY_EXTRACT;
    return false;
}

bool load_is_published(Load *load, bool *out, Error *err)
{
    LogEntry entry;

    if (!publish_log_refresh(&load->log, err) ||
        !publish_log_find_load(&load->log, load->id, &entry, err))
        return false;
    *out = entry.load_id != NULL;
    return true;
}

bool load_find_target(Load *load, Error *err)
{
    if (!sql_describe(load->warehouse, &load->log.target, &load->target, err))
        return false;
    load->target_rows = load->target.exists ? COUNT_UNKNOWN : 0;
    return true;
}

bool load_check_position(Load *load, Error *err)
{
    const Manifest *manifest = &load->manifest;
    const char *night = load->warehouse->job->spec.date;
    LogEntry held = load->log.head;

    if (manifest->mode == MODE_NIGHTLY && !publish_log_find_night(&load->log, night, &held, err))
        return false;
    if (!held.night || held.scheduled_ms < manifest->scheduled_ms)
        return true;
    if (held.scheduled_ms > manifest->scheduled_ms)
        return error_set(err, ERROR_CONFIG,
                         "%s already holds the newer night %s, which %s may not overwrite; only "
                         "`nightjar rollback` goes back",
                         load->log.label, held.run, load->warehouse->job->spec.run);
    if (held.extracted_ms > manifest->extracted_ms)
        return error_set(err, ERROR_CONFIG,
                         "%s has had a newer load of this night (%s) since load %s was extracted; "
                         "to load it once more, retry with `--from extract`",
                         load->log.label, held.load_id, load->id);
    return true;
}

/* A feed of changes has no full form: it is read again, against the head as it now is. */
bool load_count_target(Load *load, int64_t *out, Error *err)
{
    if (load->target_rows == COUNT_UNKNOWN &&
        !sql_count(load->warehouse, load->log.target.sql, &load->target_rows, err))
        return false;
    *out = load->target_rows;
    return true;
}

bool load_check_base(Load *load, Error *err)
{
    const LogEntry *head = &load->log.head;
    const char *label = load->log.label;
    Remedy remedy = load->manifest.mode == MODE_CHANGES ? REMEDY_EXTRACT : REMEDY_EXTRACT_IN_FULL;
    int64_t rows;

    if (!load->manifest.base_load_id)
        return true;
    if (!load->target.exists)
        return load_refuse(load, remedy, err, "the target %s has been dropped", label);
    if (!text_equal(head->load_id, load->manifest.base_load_id))
        return load_refuse(load, remedy, err, "%s no longer holds load %s, which was the base",
                           label, load->manifest.base_load_id);
    if (load->manifest.mode == MODE_CHANGES)
        return true;
    if (!load_count_target(load, &rows, err))
        return false;
    if (rows != head->target_rows)
        return load_refuse(load, remedy, err,
                           "the target %s was changed by somebody else: it has %s rows, and the "
                           "last load left %s",
                           label, units_count(rows).text, units_count(head->target_rows).text);
    return true;
}

bool load_find_staging(Load *load, Error *err)
{
    TableInfo info;

    if (!sql_describe(load->warehouse, &load->staging, &info, err))
        return false;
    return info.exists ||
           load_refuse(load, REMEDY_STAGE, err, "the staging table of %s is gone", load->table);
}

bool load_check_staged_rows(Load *load, int64_t rows, Error *err)
{
    return rows == load->manifest.rows ||
           load_refuse(load, REMEDY_STAGE, err,
                       "the staging table of %s holds %s rows, and the manifest lists %s",
                       load->table, units_count(rows).text, units_count(load->manifest.rows).text);
}

bool load_refuse(Load *load, Remedy remedy, Error *err, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->kind = ERROR_MISSING;
    load->remedy = remedy;
    return false;
}

bool load_ask_for_remedy(const Load *load)
{
    if (load->remedy == REMEDY_NONE)
        return false;

    Job *job = load->warehouse->job;
    json_object_set_new(job->result.output, "redo_table", json_string(load->table));
    return job_redo(job, load->remedy == REMEDY_STAGE ? STEP_STAGE : STEP_EXTRACT,
                    load->remedy == REMEDY_EXTRACT_IN_FULL);
}

const Column *load_find_column(const Load *load, const char *name)
{
    int position = schema_find(load->manifest.schema, name);

    return position < 0 ? NULL : &load->manifest.schema.columns[position];
}

const json_t *load_upsert_key(const Load *load)
{
    bool upserts = load->manifest.mode == MODE_MERGE || load->manifest.mode == MODE_CHANGES;

    return upserts ? document_get(load->settings, "key") : NULL;
}

bool load_is_diff_delta(const Load *load)
{
    return load->manifest.mode == MODE_DIFF && load->manifest.base_load_id;
}

const char *load_value(const Load *load, const char *name)
{
    const Column *column = load_find_column(load, name);

    return sql_format(load->warehouse, "s.%s",
                      sql_name(load->warehouse, column ? column->name : name));
}

bool load_require_column(const Load *load, const char *setting, const char *name, Error *err)
{
    size_t position;

    return schema_require(load->manifest.schema, name, setting, &position, err);
}

OrderTerm load_order_term(const Load *load, const char *text)
{
    const char *space = strrchr(text, ' ');
    OrderTerm term = {text, space && strcasecmp(space, " desc") == 0};

    if (term.descends || (space && strcasecmp(space, " asc") == 0))
        term.name = arena_copy_bytes(load->warehouse->arena, text, space - text);
    return term;
}

/* The row that sorts last is to rank first, and NULL never wins. */
static void add_ranking(Buffer *ranking, const Load *load, const char *text)
{
    OrderTerm term = load_order_term(load, text);
    const Column *column = load_find_column(load, term.name);
    bool is_decimal = column && column->type.kind == TYPE_DECIMAL;

    buffer_printf(ranking, "%s%s %s NULLS LAST, ", load_value(load, term.name),
                  is_decimal ? load->warehouse->driver->dialect->decimal_order : "",
                  term.descends ? "ASC" : "DESC");
}

const char *load_rows(const Load *load)
{
    const json_t *dedupe = document_get(load->settings, "validate-counts.dedupe");
    const json_t *key = document_get(load->settings, "key");
    const json_t *order = document_get(dedupe, "order_by");
    SCOPED(buffer_release) Buffer partition = {0};
    SCOPED(buffer_release) Buffer ranking = {0};

    if (!dedupe)
        return sql_format(load->warehouse, "%s AS s", load->staging.sql);
    for (size_t i = 0; i < json_array_size(key); i++)
        sql_list_add(&partition, ", ", "%s",
                     load_value(load, json_string_value(json_array_get(key, i))));
    for (size_t i = 0; i < json_array_size(order); i++)
        add_ranking(&ranking, load, json_string_value(json_array_get(order, i)));
    return sql_format(load->warehouse,
                      "(SELECT * FROM ("
                      "SELECT s.*, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s%s DESC) AS _rank"
                      " FROM %s AS s) AS ranked WHERE _rank = 1) AS s",
                      buffer_text(&partition), buffer_text(&ranking), load_value(load, SEQ_COLUMN),
                      load->staging.sql);
}

static bool is_steered_by(const Load *load, const char *name)
{
    const Column *column = load_find_column(load, name);

    return column && column->staging_only;
}

const char *load_row_is_stored(const Load *load)
{
    if (!is_steered_by(load, OP_COLUMN))
        return "TRUE";
    return sql_format(load->warehouse, "%s <> 'D'", load_value(load, OP_COLUMN));
}

const char *load_row_is_deletion(const Load *load)
{
    return sql_format(load->warehouse, "%s = 'D'", load_value(load, OP_COLUMN));
}

const char *load_row_mentions(const Load *load, const Column *column)
{
    size_t position = 1;

    if (!is_steered_by(load, ABSENT_COLUMN))
        return "TRUE";
    for (const Column *before = load->manifest.schema.columns; before < column; before++)
        position += !before->staging_only;
    return sql_format(load->warehouse, "COALESCE(SUBSTR(%s, %zu, 1), '0') = '0'",
                      load_value(load, ABSENT_COLUMN), position);
}

/* A target keeps its hashes when it leaves `diff` mode, and they are never the source's. */
bool mode_adds_column(Mode mode, const char *name)
{
    return strcasecmp(name, HASH_COLUMN) == 0 ||
           (mode == MODE_NIGHTLY && strcasecmp(name, SLICE_COLUMN) == 0);
}
