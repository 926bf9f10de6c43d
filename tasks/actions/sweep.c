/* Removing a night's parts can take minutes, which the engine's loop has not got. */
#include "base/crash_point.h"
#include "base/document.h"
#include "tasks/actions.h"

/* One path that cannot be removed does not keep the others. */
bool action_sweep(Job *job, Error *err)
{
    bool succeeded = true;
    size_t position;
    json_t *path;

    json_array_foreach (document_get(job->spec.arguments, "paths"), position, path) {
        succeeded &= path_remove(json_string_value(path), err);
        crash_point("retention.after_removal");
    }
    return succeeded;
}
