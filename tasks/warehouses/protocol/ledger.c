#include "tasks/warehouses/protocol/ledger.h"

#include <ctype.h>
#include <string.h>

#include "base/crash_point.h"
#include "base/document.h"
#include "base/text.h"
#include "tasks/warehouses/sql.h"

/* SQLite takes this many rows in one VALUES, and the statement stays far below BigQuery's limit. */
enum { FILES_PER_INSERT = 500 };

static Column head_columns[] = {
    {"format", {.kind = TYPE_INTEGER}, false},
    {"target", {.kind = TYPE_TEXT}, false},
    {"seq", {.kind = TYPE_INTEGER}, false},
};

enum {
    LOAD_TARGET,
    LOAD_SEQ,
    LOAD_ID,
    LOAD_RUN,
    LOAD_NIGHT,
    LOAD_IS_SLICE,
    LOAD_SCHEDULED,
    LOAD_EXTRACTED,
    LOAD_ACCEPTED_ROWS,
    LOAD_TARGET_ROWS,
    LOAD_SYNC_STATE,
    LOAD_BACKUP,
    LOAD_RESTORED,
};

static Column load_columns[] = {
    [LOAD_TARGET] = {"target", {.kind = TYPE_TEXT}, false},
    [LOAD_SEQ] = {"seq", {.kind = TYPE_INTEGER}, false},
    [LOAD_ID] = {"load_id", {.kind = TYPE_TEXT}, false},
    [LOAD_RUN] = {"run_id", {.kind = TYPE_TEXT}, false},
    [LOAD_NIGHT] = {"night", {.kind = TYPE_TEXT}, false},
    [LOAD_IS_SLICE] = {"is_slice", {.kind = TYPE_INTEGER}, false},
    [LOAD_SCHEDULED] = {"scheduled_ms", {.kind = TYPE_INTEGER}, false},
    [LOAD_EXTRACTED] = {"extracted_ms", {.kind = TYPE_INTEGER}, false},
    [LOAD_ACCEPTED_ROWS] = {"accepted_rows", {.kind = TYPE_INTEGER}, false},
    [LOAD_TARGET_ROWS] = {"target_rows", {.kind = TYPE_INTEGER}, false},
    [LOAD_SYNC_STATE] = {"carry", {.kind = TYPE_TEXT}, false},
    [LOAD_BACKUP] = {"backup", {.kind = TYPE_TEXT}, false},
    [LOAD_RESTORED] = {"restored_seq", {.kind = TYPE_INTEGER}, false},
};

static Column file_columns[] = {
    {"target", {.kind = TYPE_TEXT}, false},      {"bytes", {.kind = TYPE_INTEGER}, false},
    {"seq", {.kind = TYPE_INTEGER}, false},      {"name", {.kind = TYPE_TEXT}, false},
    {"fingerprint", {.kind = TYPE_TEXT}, false},
};

static const Schema head_schema = {head_columns, COUNT_OF(head_columns)};
static const Schema load_schema = {load_columns, COUNT_OF(load_columns)};
static const Schema file_schema = {file_columns, COUNT_OF(file_columns)};

static bool locate_target(Warehouse *warehouse, const json_t *settings, TableName *out, Error *err)
{
    const char *given = document_text(settings, "publish.table", NULL);
    const char *dot = given ? strchr(given, '.') : NULL;

    *out = (TableName){.name = given ? given : document_text(settings, "name", "")};
    if (dot) {
        out->schema = arena_copy_bytes(warehouse->arena, given, dot - given);
        out->name = dot + 1;
    }
    return warehouse->driver->locate(warehouse, out, err);
}

static void identify(Ledger *ledger)
{
    Warehouse *warehouse = ledger->warehouse;
    char *identity = sql_format(warehouse, "%s.%s", ledger->target.schema, ledger->target.name);

    for (char *c = identity; *c && warehouse->driver->dialect->tables_ignore_case; c++)
        *c = (char)tolower((unsigned char)*c);
    ledger->label = ledger->target.name;
    ledger->identity = sql_text(warehouse, identity);
    ledger->tag = sql_tag(warehouse, identity);
}

static bool locate_record(const Ledger *ledger, const char *name, TableName *out, Error *err)
{
    Warehouse *warehouse = ledger->warehouse;

    return sql_locate(warehouse, AREA_PRIVATE, sql_format(warehouse, "%s%s", ledger->prefix, name),
                      out, err);
}

bool ledger_locate(Warehouse *warehouse, const json_t *settings, Ledger *out, Error *err)
{
    *out = (Ledger){.warehouse = warehouse};
    if (!locate_target(warehouse, settings, &out->target, err))
        return false;
    identify(out);

    const char *scratch = document_text(settings, "scratch_prefix", NULL);
    out->prefix = scratch ? scratch : "nightjar_";
    out->audit = scratch ? sql_format(warehouse, "%saudit", scratch) : "load_audit";

    const char *heads = warehouse->driver->dialect->head_per_target
                            ? sql_format(warehouse, "head_%s", out->tag)
                            : "heads";
    return locate_record(out, heads, &out->heads, err) &&
           locate_record(out, "loads", &out->loads, err) &&
           locate_record(out, "files", &out->files, err);
}

/* `rest` continues a WHERE clause about the entry `l`. */
static bool select_entries(Ledger *ledger, const char *rest, Rows *out, Error *err)
{
    Warehouse *warehouse = ledger->warehouse;

    *out = (Rows){0};
    if (ledger->head.seq == 0)
        return true;

    const char *sql =
        sql_format(warehouse, "SELECT %s FROM %s AS l WHERE l.target = %s AND %s",
                   sql_columns(warehouse, &load_schema), ledger->loads.sql, ledger->identity, rest);
    return warehouse->driver->query(warehouse, sql, out, err);
}

static bool find(Ledger *ledger, const char *rest, Entry *out, Error *err)
{
    Rows rows;

    if (!select_entries(ledger, sql_format(ledger->warehouse, "%s LIMIT 1", rest), &rows, err))
        return false;
    if (rows.count == 0) {
        *out = (Entry){.restored_seq = COUNT_UNKNOWN};
        return true;
    }

    bool is_rollback = rows_text(&rows, 0, LOAD_RESTORED) != NULL;
    *out = (Entry){
        .seq = rows_integer(&rows, 0, LOAD_SEQ),
        .load_id = rows_text(&rows, 0, LOAD_ID),
        .run = rows_text(&rows, 0, LOAD_RUN),
        .night = rows_text(&rows, 0, LOAD_NIGHT),
        .is_slice = rows_integer(&rows, 0, LOAD_IS_SLICE),
        .scheduled_ms = rows_integer(&rows, 0, LOAD_SCHEDULED),
        .extracted_ms = rows_integer(&rows, 0, LOAD_EXTRACTED),
        .accepted_rows = rows_integer(&rows, 0, LOAD_ACCEPTED_ROWS),
        .target_rows = rows_integer(&rows, 0, LOAD_TARGET_ROWS),
        .sync_state = rows_text(&rows, 0, LOAD_SYNC_STATE),
        .backup = rows_text(&rows, 0, LOAD_BACKUP),
        .restored_seq = is_rollback ? rows_integer(&rows, 0, LOAD_RESTORED) : COUNT_UNKNOWN,
    };
    return true;
}

/* Puts before `rest` the condition that `l` is a load which no rollback has undone. */
static const char *standing(Ledger *ledger, const char *rest)
{
    return sql_format(ledger->warehouse,
                      "l.restored_seq IS NULL AND NOT EXISTS ("
                      "SELECT 1 FROM %s AS r"
                      " WHERE r.target = l.target AND r.seq > l.seq AND r.restored_seq < l.seq) %s",
                      ledger->loads.sql, rest);
}

static bool read_head(Ledger *ledger, Rows *out, Error *err)
{
    Warehouse *warehouse = ledger->warehouse;
    const char *sql = sql_format(warehouse, "SELECT format, seq FROM %s WHERE target = %s",
                                 ledger->heads.sql, ledger->identity);
    TableFacts facts = {.exists = true};

    if (!ledger->has_head && !sql_describe(warehouse, &ledger->heads, &facts, err))
        return false;
    return !facts.exists || warehouse->driver->query(warehouse, sql, out, err);
}

bool ledger_refresh(Ledger *ledger, Error *err)
{
    Rows rows = {0};

    if (!read_head(ledger, &rows, err))
        return false;
    ledger->has_head = rows.count > 0;
    if (ledger->has_head && rows_integer(&rows, 0, 0) > LEDGER_FORMAT)
        return error_set(err, ERROR_CONFIG,
                         "the head of %s has format %s, from a later version of Nightjar; this one "
                         "reads format %d: upgrade it",
                         ledger->label, rows_text(&rows, 0, 0), LEDGER_FORMAT);

    int64_t seq = ledger->has_head ? rows_integer(&rows, 0, 1) : 0;
    ledger->head.seq = seq;
    if (!ledger_find_seq(ledger, seq, &ledger->head, err))
        return false;
    ledger->head.seq = seq;
    return true;
}

static bool create_keyed(Ledger *ledger, TableShape shape, size_t key_length, Error *err)
{
    SCOPED(document_release) json_t *key = json_array();

    for (size_t i = 0; i < key_length; i++)
        json_array_append_new(key, json_string(shape.schema.columns[i].name));
    shape.key = key;
    return ledger->warehouse->driver->create(ledger->warehouse, &shape, err);
}

static bool create_head(Ledger *ledger, Error *err)
{
    Warehouse *warehouse = ledger->warehouse;
    TableShape shape = {.name = ledger->heads, .schema = head_schema};
    SCOPED(document_release) json_t *key = json_pack("[s]", "target");
    Plan plan = {.arena = warehouse->arena};

    if (warehouse->driver->dialect->head_per_target) {
        shape.first_row = sql_format(warehouse, "SELECT %d AS format, %s AS target, 0 AS seq",
                                     LEDGER_FORMAT, ledger->identity);
        return warehouse->driver->create(warehouse, &shape, err);
    }
    shape.key = key;
    plan_execute(&plan, sql_format(warehouse,
                                   "INSERT INTO %s (format, target, seq) VALUES (%d, %s, 0)"
                                   " ON CONFLICT DO NOTHING",
                                   ledger->heads.sql, LEDGER_FORMAT, ledger->identity));
    return warehouse->driver->create(warehouse, &shape, err) &&
           warehouse->driver->run(warehouse, &plan, err);
}

/* The head comes last, so that it vouches for the other two. */
bool ledger_prepare(Ledger *ledger, Error *err)
{
    TableShape loads = {.name = ledger->loads, .schema = load_schema};
    TableShape files = {.name = ledger->files, .schema = file_schema};

    if (ledger->has_head)
        return true;
    if (!create_keyed(ledger, loads, 2, err) ||
        !create_keyed(ledger, files, file_schema.count, err))
        return false;
    crash_point("publish.before_first_head");
    if (!create_head(ledger, err))
        return false;
    crash_point("publish.after_first_head");
    ledger->has_head = true;
    return true;
}

bool ledger_find_seq(Ledger *ledger, int64_t seq, Entry *out, Error *err)
{
    return find(ledger, sql_format(ledger->warehouse, "l.seq = %" PRId64, seq), out, err);
}

bool ledger_find_load(Ledger *ledger, const char *load_id, Entry *out, Error *err)
{
    Warehouse *warehouse = ledger->warehouse;

    if (text_equal(ledger->head.load_id, load_id)) {
        *out = ledger->head;
        return true;
    }
    return find(ledger, sql_format(warehouse, "l.load_id = %s", sql_text(warehouse, load_id)), out,
                err);
}

bool ledger_find_last(Ledger *ledger, Entry *out, Error *err)
{
    return find(ledger, standing(ledger, "ORDER BY l.seq DESC"), out, err);
}

bool ledger_find_night(Ledger *ledger, const char *night, Entry *out, Error *err)
{
    Warehouse *warehouse = ledger->warehouse;
    const char *rest =
        sql_format(warehouse, "AND l.night = %s ORDER BY l.seq DESC", sql_text(warehouse, night));

    return find(ledger, standing(ledger, rest), out, err);
}

bool ledger_find_until(Ledger *ledger, int64_t scheduled_ms, Entry *out, Error *err)
{
    const char *rest = sql_format(
        ledger->warehouse,
        "AND l.scheduled_ms <= %" PRId64 " ORDER BY l.scheduled_ms DESC, l.seq DESC", scheduled_ms);

    return find(ledger, standing(ledger, rest), out, err);
}

bool ledger_list_files(Ledger *ledger, const json_t *sizes, json_t *into, Error *err)
{
    Warehouse *warehouse = ledger->warehouse;
    SCOPED(buffer_release) Buffer list = {0};
    Rows rows = {0};

    if (ledger->head.seq == 0 || json_array_size(sizes) == 0)
        return true;
    for (size_t i = 0; i < json_array_size(sizes); i++)
        sql_list_add(&list, ", ", "%lld", json_integer_value(json_array_get(sizes, i)));

    const char *sql = sql_format(warehouse,
                                 "SELECT f.name, f.bytes, f.fingerprint, l.night"
                                 " FROM %s AS f"
                                 " JOIN %s AS l ON l.target = f.target AND l.seq = f.seq"
                                 " WHERE f.target = %s AND f.bytes IN (%s) AND %s",
                                 ledger->files.sql, ledger->loads.sql, ledger->identity,
                                 buffer_text(&list), standing(ledger, "ORDER BY l.seq"));
    if (!warehouse->driver->query(warehouse, sql, &rows, err))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        json_array_append_new(into,
                              json_pack("{ss sI ss ss}", "name", rows_text(&rows, i, 0), "bytes",
                                        (json_int_t)rows_integer(&rows, i, 1), "fingerprint",
                                        rows_text(&rows, i, 2), "night", rows_text(&rows, i, 3)));
    return true;
}

bool ledger_list_backups(Ledger *ledger, int64_t count, Rows *out, Error *err)
{
    const char *rest = sql_format(ledger->warehouse, "ORDER BY l.seq DESC LIMIT %" PRId64, count);
    Rows entries;

    if (!select_entries(ledger, standing(ledger, rest), &entries, err))
        return false;
    *out = (Rows){.width = 1};
    for (size_t i = 0; i < entries.count; i++)
        *rows_add(ledger->warehouse->arena, out) = rows_text(&entries, i, LOAD_BACKUP);
    return true;
}

void ledger_plan_advance(Ledger *ledger, Plan *plan)
{
    Warehouse *warehouse = ledger->warehouse;
    const char *sql =
        sql_format(warehouse, "UPDATE %s SET seq = seq + 1 WHERE target = %s AND seq = %" PRId64,
                   ledger->heads.sql, ledger->identity, ledger->head.seq);

    plan_affect(plan, sql, 1,
                sql_format(warehouse, "another load of %s was published first", ledger->label));
}

static void add_entry(Buffer *values, const Ledger *ledger, const Entry *entry)
{
    Warehouse *warehouse = ledger->warehouse;

    sql_list_add(values, ", ", "(%s, %" PRId64 ", %s, %s, %s, %d", ledger->identity, entry->seq,
                 sql_text(warehouse, entry->load_id), sql_text(warehouse, entry->run),
                 sql_text(warehouse, entry->night), entry->is_slice);
    buffer_printf(values, ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64, entry->scheduled_ms,
                  entry->extracted_ms, entry->accepted_rows, entry->target_rows);
    buffer_printf(values, ", %s, %s, %s)", sql_text(warehouse, entry->sync_state),
                  sql_text(warehouse, entry->backup), sql_number(warehouse, entry->restored_seq));
}

/* Empties `values` into an INSERT. */
static void plan_insert(Plan *plan, Warehouse *warehouse, const TableName *table,
                        const Schema *schema, Buffer *values)
{
    if (values->size > 0)
        plan_execute(plan, sql_format(warehouse, "INSERT INTO %s (%s) VALUES %s", table->sql,
                                      sql_columns(warehouse, schema), buffer_text(values)));
    values->size = 0;
}

void ledger_plan_postings(Plan *plan, const Posting *postings, size_t count)
{
    const Ledger *shared = postings[0].ledger;
    Warehouse *warehouse = shared->warehouse;
    SCOPED(buffer_release) Buffer entries = {0};
    SCOPED(buffer_release) Buffer files = {0};
    size_t file_count = 0;

    for (const Posting *posting = postings; posting < postings + count; posting++) {
        add_entry(&entries, posting->ledger, &posting->entry);
        for (size_t i = 0; i < json_array_size(posting->files); i++) {
            const json_t *file = json_array_get(posting->files, i);

            sql_list_add(&files, ", ", "(%s, %" PRId64 ", %" PRId64 ", %s, %s)",
                         posting->ledger->identity, document_integer(file, "bytes", 0),
                         posting->entry.seq, sql_text(warehouse, document_text(file, "name", "")),
                         sql_text(warehouse, document_text(file, "fingerprint", "")));
            if (++file_count % FILES_PER_INSERT == 0)
                plan_insert(plan, warehouse, &shared->files, &file_schema, &files);
        }
    }
    plan_insert(plan, warehouse, &shared->files, &file_schema, &files);
    plan_insert(plan, warehouse, &shared->loads, &load_schema, &entries);
}
