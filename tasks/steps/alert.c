/* Sends one alert to one destination, or one heartbeat. */
#include <stdlib.h>
#include <string.h>

#include "base/addresses/alert.h"
#include "base/document.h"
#include "base/secret.h"
#include "base/text.h"
#include "tasks/actions.h"
#include "tasks/steps/alert/methods.h"

/* Shorter values, such as a port, are no secrets, and masking them would garble the message. */
enum { SHORTEST_SECRET = 6 };

static void register_variables(Arena *arena, const char *text)
{
    for (const char *at = text; (at = strstr(at, "${")); at++) {
        const char *variable = arena_copy_bytes(arena, at, strcspn(at, "}"));
        const char *value = getenv(variable + strlen("${"));

        if (value && strlen(value) >= SHORTEST_SECRET)
            secret_register(alert_address_trim(arena, value));
    }
}

static bool record_method(Job *job, const char *method)
{
    return json_object_set_new(job->result.output, "by", json_string(method)) == 0;
}

bool step_alert(Job *job, Error *err)
{
    Arena *arena = &job->arena;
    const json_t *destination = document_get(job->spec.arguments, "destination");
    const json_t *message = document_get(job->spec.arguments, "message");
    const char *written = alert_address_trim(arena, document_text(destination, "to", ""));
    const char *to = written;
    AlertMethod method;

    register_variables(arena, written);
    if ((text_starts_with(to, "${") || alert_address_is_url(to)) &&
        !secret_expand(arena, to, &to, err))
        return false;
    to = alert_address_trim(arena, to);
    if (!*to)
        return error_set(err, ERROR_CONFIG, "%s is empty", written);
    if (!alert_method_of(to, !message, &method, err))
        return false;
    if (method == ALERT_BY_WEBHOOK)
        return alert_by_webhook(destination, to, message, err) && record_method(job, "webhook");
    if (method == ALERT_BY_MAIL)
        return alert_by_mail(job, destination, to, message, err) && record_method(job, "mail");
    return alert_by_command(job, written, message, err) && record_method(job, "command");
}
