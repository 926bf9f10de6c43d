#include "tasks/sources/database/table_list.h"

#include <string.h>

#include "base/document.h"
#include "tasks/sources/database/catalogue.h"
#include "tasks/sources/database/connect.h"

static bool is_wanted(const CatalogueTable *table, const char *pattern, TextList exclude)
{
    if (!catalogue_matches(table, pattern) || (!strchr(pattern, '.') && !table->is_default))
        return false;
    for (size_t i = 0; i < exclude.count; i++) {
        if (catalogue_matches(table, exclude.items[i]))
            return false;
    }
    return true;
}

static json_t *describe(const CatalogueTable *table)
{
    json_t *key = json_array();

    for (size_t i = 0; i < table->key_count; i++)
        json_array_append_new(key, document_new_text(table->key[i]));
    return json_pack("{s:s, s:o, s:o}", "name", table->name, "table",
                     document_new_text(table->written), "key", key);
}

static bool choose(Catalogue catalogue, const ExtractSettings *extract, json_t *chosen, Error *err)
{
    const char *pattern = extract->tables;
    SCOPED(document_release) json_t *by_name = json_object();

    for (size_t i = 0; i < catalogue.count; i++) {
        const CatalogueTable *table = &catalogue.tables[i];
        const char *namesake = json_string_value(json_object_get(by_name, table->name));

        if (!is_wanted(table, pattern, extract->exclude))
            continue;
        if (namesake)
            return error_set(
                err, ERROR_CONFIG,
                "extract.tables: %s and %s would both be loaded as %s; exclude one, and "
                "give it an entry of its own",
                namesake, table->written, table->name);
        json_object_set_new(by_name, table->name, document_new_text(table->written));
        json_array_append_new(chosen, describe(table));
    }
    if (json_array_size(chosen) == 0)
        return error_set(
            err, ERROR_CONFIG,
            "extract.tables: no table matches %s; `nightjar discover` lists those that "
            "the connection can see",
            pattern);
    return true;
}

bool database_list_tables(Job *job, const Connection *connection, json_t *into, Error *err)
{
    SCOPED(session_release) Session *session = NULL;
    Catalogue catalogue;

    return session_open(connection, &session, err) &&
           catalogue_read(session, &job->arena, &catalogue, err) &&
           choose(catalogue, &job->table->extract, into, err);
}
