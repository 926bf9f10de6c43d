#include "tasks/sources/files/history.h"

#include <string.h>

#include "base/document.h"
#include "base/text.h"
#include "tasks/sources/files/stored_file.h"

json_t *file_record_new(const StoreObject *file, const char *fingerprint)
{
    return json_pack("{so sI sI so ss}", "name", document_new_text(file->name), "bytes",
                     (json_int_t)file->bytes, "modified_ms", (json_int_t)file->modified_ms,
                     "version", document_new_text(file->version), "fingerprint", fingerprint);
}

/* A file is only read for its fingerprint if an earlier one had its size. */
static bool add_if_merged(const Job *job, Store *store, const StoreObject *file,
                          const json_t *earlier, json_t *into, Error *err)
{
    Label fingerprint = {""};
    size_t i;
    json_t *other;

    json_array_foreach (earlier, i, other) {
        const char *night = document_text(other, "night", job->spec.date);

        if (document_integer(other, "bytes", -1) != file->bytes ||
            strcmp(night, job->spec.date) >= 0)
            continue;
        if (!fingerprint.text[0] && !file_fingerprint(store, file, &fingerprint, err))
            return false;
        if (text_equal(document_text(other, "fingerprint", NULL), fingerprint.text)) {
            json_t *record = file_record_new(file, fingerprint.text);

            json_object_set_new(record, "night", json_string(night));
            json_array_append_new(into, record);
            break;
        }
    }
    return true;
}

bool files_merged_before(Job *job, const SourceContext *context, Store *store, const FileSet *set,
                         json_t **out, Error *err)
{
    SCOPED(document_release) json_t *sizes = json_array();
    SCOPED(document_release) json_t *earlier = NULL;

    *out = json_array();
    if (!mode_traits(job->table->mode)->is_feed || !context->published_files)
        return true;
    for (size_t i = 0; i < set->count; i++)
        json_array_append_new(sizes, json_integer(set->files[i].bytes));
    if (!context->published_files(context->target, sizes, &earlier, err))
        return false;
    for (size_t i = 0; i < set->count; i++)
        if (!add_if_merged(job, store, &set->files[i], earlier, *out, err))
            return false;
    return true;
}

const json_t *file_record_named(const json_t *records, const char *name)
{
    size_t i;
    json_t *record;

    json_array_foreach (records, i, record)
        if (text_equal(document_text(record, "name", NULL), name))
            return record;
    return NULL;
}

static bool differs(Store *store, const StoreObject *file, const json_t *record, bool *out,
                    Error *err)
{
    Label fingerprint;

    *out = document_integer(record, "bytes", -1) != file->bytes;
    if (*out || text_equal(document_text(record, "version", NULL), file->version))
        return true;
    if (!file_fingerprint(store, file, &fingerprint, err))
        return false;
    *out = !text_equal(document_text(record, "fingerprint", NULL), fingerprint.text);
    return true;
}

bool files_find_resent(Job *job, const Connection *connection, const TableSettings *table,
                       const Manifest *manifest, const char **name, Error *err)
{
    SCOPED(store_release) Store *store = NULL;
    FileSet set;

    *name = NULL;
    if (json_array_size(manifest->files) == 0)
        return true;
    if (!store_open(connection, &store, err) ||
        !file_set_find(store, &table->extract, &job->arena, &set, err))
        return false;
    for (size_t i = 0; !set.shortfall && !*name && i < set.count; i++) {
        const StoreObject *file = &set.files[i];
        const json_t *record = file_record_named(manifest->files, file->name);
        bool is_resent;

        if (!record)
            record = file_record_named(manifest->skipped_files, file->name);
        if (!differs(store, file, record, &is_resent, err))
            return false;
        *name = is_resent ? file->name : NULL;
    }
    return true;
}
