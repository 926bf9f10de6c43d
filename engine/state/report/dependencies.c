#include "engine/state/report/dependencies.h"

#include "base/document.h"

/* `neighbours` has an array of ids for each id. */
static void spread(const json_t *neighbours, json_t *ids)
{
    SCOPED(document_release) json_t *queue = json_array();
    const char *id;
    json_t *item;

    json_object_foreach (ids, id, item)
        json_array_append_new(queue, json_string(id));
    for (size_t i = 0; i < json_array_size(queue); i++) {
        const json_t *next =
            json_object_get(neighbours, json_string_value(json_array_get(queue, i)));
        size_t position;

        json_array_foreach (next, position, item) {
            if (json_object_get(ids, json_string_value(item)))
                continue;
            json_object_set_new(ids, json_string_value(item), json_true());
            json_array_append(queue, item);
        }
    }
}

void dependencies_add_upstream(const json_t *tasks, json_t *ids)
{
    SCOPED(document_release) json_t *predecessors = json_object();
    size_t position;
    json_t *task;

    json_array_foreach (tasks, position, task)
        json_object_set(predecessors, document_text(task, "id", ""), document_get(task, "after"));
    spread(predecessors, ids);
}

void dependencies_add_downstream(const json_t *tasks, json_t *ids)
{
    SCOPED(document_release) json_t *followers = json_object();
    size_t i, j;
    json_t *task, *earlier;

    json_array_foreach (tasks, i, task)
        json_object_set_new(followers, document_text(task, "id", ""), json_array());
    json_array_foreach (tasks, i, task) {
        json_array_foreach (document_get(task, "after"), j, earlier)
            json_array_append(json_object_get(followers, json_string_value(earlier)),
                              document_get(task, "id"));
    }
    spread(followers, ids);
}
