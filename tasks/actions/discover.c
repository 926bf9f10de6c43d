#include "base/document.h"
#include "tasks/actions.h"
#include "tasks/sources/sources.h"

bool action_discover(Job *job, Error *err)
{
    Connection connection;

    return connection_resolve(job, document_text(job->spec.arguments, "connection", ""),
                              &connection, err) &&
           source_driver_for(&connection, NULL)->discover(job, &connection, err);
}
