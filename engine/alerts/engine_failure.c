#include "engine/alerts/engine_failure.h"

#include "base/clock.h"
#include "base/document.h"
#include "base/log.h"
#include "engine/alerts/raise.h"
#include "engine/process/action.h"

/* Its id is the time, which is far beyond those of the outbox. */
static json_t *message_for(const AlertNight *night, const Error *cause)
{
    const DagSettings *dag = &night->dag->parsed;
    SCOPED(document_release)
    json_t *causes =
        json_pack("[{s[] so ss? ss?}]", "tasks", "error", document_new_text(cause->message),
                  "owner", dag->owner, "runbook", dag->runbook);

    message_add_command(night, json_array_get(causes, 0), "status");

    json_t *message = message_new(night, "failed", "the engine has stopped", causes);

    json_object_set_new(message, "id", json_integer(clock_now_ms()));
    return message;
}

void alert_engine_failure(const AlertNight *night, const Error *cause)
{
    SCOPED(document_release) json_t *message = message_for(night, cause);
    size_t position;
    json_t *destination;

    json_array_foreach (document_get(night->dag->settings, "alerts"), position, destination) {
        SCOPED(attempt_result_release) AttemptResult result = {0};
        SCOPED(document_release)
        json_t *arguments = json_pack("{sO sO}", "destination", destination, "message", message);
        Action action = {.name = "alert",
                         .dag = night->dag,
                         .arguments = arguments,
                         .timeout_ms = ALERT_TIMEOUT_MS};
        Error err;

        if (alert_is_wanted(destination, "failed") &&
            !action_run(night->home, &action, &result, &err))
            log_warning("%s: an alert to destination %zu is lost: %s", night->dag->name,
                        position + 1, err.message);
    }
}
