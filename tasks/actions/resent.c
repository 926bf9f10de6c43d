#include "base/document.h"
#include "base/log.h"
#include "tasks/actions.h"
#include "tasks/sources/files/history.h"

static bool look_at(Job *job, const json_t *table, const char *load_id, json_t *resent, Error *err)
{
    const char *name = document_text(table, "name", "");
    SCOPED(manifest_release) Manifest manifest = {0};
    const char *file;

    if (!manifest_read(job_load_folder(job, name, load_id), &manifest, err))
        return false;
    if (json_array_size(manifest.files) == 0)
        return true;
    if (!file_resent(job, table, &manifest, &file, err))
        return false;
    if (file)
        json_array_append_new(resent,
                              json_pack("{ss so}", "name", name, "file", document_new_text(file)));
    return true;
}

/* A table that cannot be looked at now is left for the next look, and does not hide the others. */
bool action_resent(Job *job, Error *err)
{
    json_t *resent = json_array();
    size_t i;
    json_t *load;

    json_object_set_new(job->result.output, "resent", resent);
    json_array_foreach (document_get(job->spec.arguments, "tables"), i, load) {
        const json_t *table = json_object_get(load, "table");

        if (!look_at(job, table, document_text(load, "load_id", ""), resent, err))
            log_warning("%s: %s", document_text(table, "name", ""), err->message);
    }
    return true;
}
