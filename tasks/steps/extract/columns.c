#include "tasks/steps/extract/columns.h"

#include <strings.h>

#include "base/log.h"
#include "base/sensitive.h"
#include "base/text.h"
#include "tasks/rows/schema.h"

Schema columns_listed(const TableSettings *table, Arena *arena)
{
    ColumnSettingsList listed = table->columns;
    Schema schema = {arena_new(arena, listed.count, sizeof(Column)), listed.count};

    for (size_t i = 0; i < listed.count; i++)
        schema.columns[i] = (Column){.name = listed.items[i].name, .type = listed.items[i].type};
    return schema;
}

static bool check_names(const SourceContext *context, Schema source, Error *err)
{
    for (const Column *column = source.columns; column < source.columns + source.count; column++)
        if (schema_column(source, column->name) != column)
            return error_set(err, ERROR_DATA, "the source has two columns named %s", column->name);

    for (size_t i = 0; i < context->listed.count; i++) {
        const char *name = context->listed.columns[i].name;
        Nearest nearest = {.word = name};

        if (schema_column(source, name))
            continue;
        for (size_t k = 0; k < source.count; k++)
            nearest_offer(&nearest, source.columns[k].name);
        return error_set(err, ERROR_DATA, "column %s is missing from the source%s%s", name,
                         nearest.best ? ", which has " : "", nearest.best ? nearest.best : "");
    }
    return true;
}

static bool is_among(TextList names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcasecmp(names.items[i], name) == 0)
            return true;
    return false;
}

/* Whether it says which row a change is to, or what kind of change. */
static bool is_control_column(const TableSettings *table, const char *name)
{
    const ChangesSettings *changes = &table->changes;

    return is_among(table->key, name) || (changes->op && strcasecmp(changes->op, name) == 0) ||
           is_among(changes->order_by, name) || is_among(changes->old_key, name) ||
           is_among(changes->metadata, name);
}

static bool orders_duplicates(const DedupeSettings *dedupe, const char *name)
{
    for (size_t i = 0; i < dedupe->order_by.count; i++)
        if (strcasecmp(dedupe->order_by.items[i].column, name) == 0)
            return true;
    return false;
}

static void choose_name_and_type(const SourceContext *context, Column *column)
{
    const Column *listed = schema_column(context->listed, column->name);
    const Column *existing = schema_column(context->existing, column->name);

    if (listed && listed->type.kind != TYPE_UNKNOWN)
        column->type = listed->type;
    if (column->type.kind == TYPE_UNKNOWN)
        column->type = existing ? existing->type : (ColumnType){.kind = TYPE_TEXT};
    if (listed || existing)
        column->name = listed ? listed->name : existing->name;
}

static void add_column(const Job *job, const Source *source, const Column *column, ColumnPlan *plan)
{
    size_t from = (size_t)(column - source->schema.columns);
    ColumnSettings settings = table_column(job->table, column->name);
    const char *source_format = source->formats ? source->formats[from] : NULL;

    plan->rules[plan->schema.count] = (ColumnRule){
        .from = from,
        .format = settings.format ? settings.format : source_format,
        .max_bytes = (size_t)settings.max_bytes,
        .truncates = settings.overflow == OVERFLOW_TRUNCATE,
    };
    plan->limits_sizes |= plan->rules[plan->schema.count].max_bytes > 0;
    plan->schema.columns[plan->schema.count++] = *column;
}

/* Of a column that the target lacks. One that the load itself uses is needed all the same. */
static bool is_left_out(const Job *job, const SourceContext *context, Column *column)
{
    const TableSettings *table = job->table;

    if (context->existing.count == 0 || column->staging_only ||
        table->new_columns != NEW_COLUMNS_IGNORE || is_control_column(table, column->name))
        return false;
    column->staging_only = orders_duplicates(&table->validate.dedupe, column->name);
    return !column->staging_only;
}

bool columns_plan(Job *job, const SourceContext *context, Source *source, ColumnPlan *out,
                  Error *err)
{
    Schema all = source->schema;

    if (!check_names(context, all, err))
        return false;
    *out = (ColumnPlan){
        .schema.columns = arena_new(&job->arena, all.count, sizeof(Column)),
        .rules = arena_new(&job->arena, all.count, sizeof(ColumnRule)),
    };
    for (size_t i = 0; i < all.count; i++)
        choose_name_and_type(context, &all.columns[i]);

    /* The target's order, so that a source which shuffles its columns gives the same rows. */
    for (size_t i = 0; i < context->existing.count; i++) {
        const Column *existing = &context->existing.columns[i];
        const Column *column = schema_column(all, existing->name);

        if (column && schema_column(context->existing, existing->name) == existing)
            add_column(job, source, column, out);
    }
    for (Column *column = all.columns; column < all.columns + all.count; column++) {
        if (schema_column(context->existing, column->name))
            continue;
        if (is_left_out(job, context, column))
            log_info("leaving out the new column %s, as new_columns asks",
                     sensitive_text(column->name).text);
        else
            add_column(job, source, column, out);
    }
    return out->schema.count > 0 ||
           error_set(err, ERROR_DATA, "the source has none of the target's columns");
}
