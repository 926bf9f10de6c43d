#include "tasks/warehouses/snowflake/stage.h"

#include <string.h>

#include "base/document.h"
#include "base/text.h"
#include "tasks/warehouses/snowflake/statements.h"
#include "tasks/warehouses/sql.h"

/* `given` is NAME, SCHEMA.NAME or DATABASE.SCHEMA.NAME. */
static const char *qualified_name(Snowflake *snowflake, const char *given)
{
    Warehouse *warehouse = &snowflake->warehouse;
    char *rest = arena_copy(warehouse->arena, given);
    const char *first = strsep(&rest, ".");
    const char *second = strsep(&rest, ".");

    if (!second)
        return snowflake_object_sql(snowflake, snowflake->public_schema, first);
    if (!rest)
        return snowflake_object_sql(snowflake, first, second);
    return sql_format(warehouse, "%s.%s.%s", sql_name(warehouse, first),
                      sql_name(warehouse, second), sql_name(warehouse, rest));
}

/* The property is a JSON list of one URL, and is empty for an internal stage. */
static const char *url_among(Arena *arena, const Rows *properties)
{
    for (size_t i = 0; i < properties->count; i++) {
        const char *value = rows_text(properties, i, 1);

        if (!value || !text_equal(rows_text(properties, i, 0), "URL"))
            continue;

        SCOPED(document_release) json_t *urls = json_loads(value, 0, NULL);
        return arena_copy(arena, json_string_value(json_array_get(urls, 0)));
    }
    return NULL;
}

bool snowflake_stage_find(Snowflake *snowflake, ExternalStage *out, Error *err)
{
    Warehouse *warehouse = &snowflake->warehouse;
    const char *given = warehouse->connection.parsed.stage;
    Rows properties;

    if (!given)
        return error_set(err, ERROR_CONFIG,
                         "connection %s: set `stage` to an external stage over the landing store",
                         warehouse->connection.name);
    out->name = qualified_name(snowflake, given);

    Statement statement = {
        .sql = sql_format(warehouse, "DESCRIBE STAGE %s", out->name),
        .rows = &properties,
        .columns = (const char *[]){"property", "property_value", NULL},
    };
    if (!snowflake_run(snowflake, &statement, err))
        return false;
    out->url = url_among(warehouse->arena, &properties);
    return (out->url && strstr(out->url, "://")) ||
           error_set(err, ERROR_CONFIG,
                     "stage %s is not external; create one whose URL is the landing store's",
                     out->name);
}

/* Snowflake says gcs:// for gs://, and has s3gov://, s3china:// and s3compat:// beside s3://. */
static bool is_same_service(const char *stage_url, const char *url)
{
    return text_starts_with(stage_url, text_starts_with(url, "gs:") ? "gcs:" : "s3");
}

bool snowflake_stage_path(const ExternalStage *stage, const char *url, const char **out, Error *err)
{
    const char *root = strstr(stage->url, "://");
    const char *place = strstr(url, "://");

    if (place && is_same_service(stage->url, url) && text_starts_with(place, root)) {
        *out = place + strlen(root);
        if (text_ends_with(root, "/") || **out == '/')
            return true;
    }
    return error_set(err, ERROR_CONFIG,
                     "stage %s reads %s, which does not hold %s; name a stage over the store in "
                     "transfer.to",
                     stage->name, stage->url, url);
}

const char *snowflake_stage_sql(Snowflake *snowflake, const ExternalStage *stage, const char *path)
{
    Warehouse *warehouse = &snowflake->warehouse;

    return sql_text(warehouse, sql_format(warehouse, "@%s%s", stage->name, path));
}
