#include "base/document.h"
#include "base/text.h"
#include "tasks/actions.h"
#include "tasks/sources/sources.h"
#include "tasks/stores/store.h"
#include "tasks/warehouses/protocol/access_check.h"

static bool check_landing(const Connection *connection, Buffer *detail, Error *err)
{
    SCOPED(store_release) Store *store = NULL;

    buffer_add_text(detail, "objects can be written, read and removed");
    return store_open(connection, &store, err) && store_check(store, true, err);
}

static bool check_warehouse(Job *job, const Connection *connection, Buffer *detail, Error *err)
{
    const char *answer;

    if (!warehouse_check_access(job, connection->name, &answer, err))
        return false;
    buffer_add_text(detail, answer);
    return true;
}

static bool check_role(Job *job, const Connection *connection, const char *role, Buffer *detail,
                       Error *err)
{
    if (text_equal(role, "landing"))
        return check_landing(connection, detail, err);
    if (text_equal(role, "warehouse"))
        return check_warehouse(job, connection, detail, err);
    return source_driver_for(connection, NULL)->probe(job, connection, detail, err);
}

bool action_connect(Job *job, Error *err)
{
    const char *name = document_text(job->spec.arguments, "connection", NULL);
    const json_t *roles = document_get(job->spec.arguments, "roles");
    SCOPED(buffer_release) Buffer detail = {0};
    Connection connection;

    if (!connection_resolve(job, name, &connection, err))
        return false;
    for (size_t i = 0; i < json_array_size(roles); i++) {
        const char *role = json_string_value(json_array_get(roles, i));

        buffer_printf(&detail, "%s%s: ", i ? "; " : "", role);
        if (!check_role(job, &connection, role, &detail, err))
            return error_prefix(err, "as a %s", role);
    }
    json_object_set_new(job->result.output, "detail", document_new_text(buffer_text(&detail)));
    return true;
}
