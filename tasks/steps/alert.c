/* Sends one alert to one destination, or one heartbeat. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/document.h"
#include "base/secret.h"
#include "base/text.h"
#include "tasks/actions.h"
#include "tasks/steps/alert/channels.h"

/* Shorter values, such as a port, are no secrets, and masking them would garble the message. */
enum { SHORTEST_SECRET = 6 };

/* A variable that was filled from a file tends to bring a line break with it. */
static const char *trimmed(Arena *arena, const char *text)
{
    static const char blanks[] = " \t\r\n";
    const char *start = text + strspn(text, blanks);
    size_t length = strlen(start);

    while (length > 0 && strchr(blanks, start[length - 1]))
        length--;
    return arena_copy_bytes(arena, start, length);
}

static void register_variables(Arena *arena, const char *text)
{
    for (const char *at = text; (at = strstr(at, "${")); at++) {
        const char *variable = arena_copy_bytes(arena, at, strcspn(at, "}"));
        const char *value = getenv(variable + strlen("${"));

        if (value && strlen(value) >= SHORTEST_SECRET)
            secret_register(trimmed(arena, value));
    }
}

/* In lower case; NULL unless the first word is a URL. */
static const char *scheme_in(Arena *arena, const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+");
    char *scheme = arena_copy_bytes(arena, text, length);

    for (char *at = scheme; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return text_starts_with(text + length, "://") ? scheme : NULL;
}

static bool record_channel(Job *job, const char *channel)
{
    return json_object_set_new(job->result.output, "by", json_string(channel)) == 0;
}

bool step_alert(Job *job, Error *err)
{
    Arena *arena = &job->arena;
    const json_t *destination = document_get(job->spec.arguments, "destination");
    const json_t *message = document_get(job->spec.arguments, "message");
    const char *written = trimmed(arena, document_text(destination, "to", ""));
    const char *to = written;

    register_variables(arena, written);
    if ((text_starts_with(to, "${") || scheme_in(arena, to)) && !secret_expand(arena, to, &to, err))
        return false;
    to = trimmed(arena, to);

    const char *scheme = scheme_in(arena, to);

    if (!*to)
        return error_set(err, ERROR_CONFIG, "%s is empty", written);
    if (text_equal(scheme, "http") || text_equal(scheme, "https"))
        return alert_by_webhook(destination, to, message, err) && record_channel(job, "webhook");
    if (!message)
        return error_set(err, ERROR_CONFIG, "a heartbeat's URL begins with https:// or http://");
    if (text_equal(scheme, "smtp") || text_equal(scheme, "smtps"))
        return alert_by_mail(job, destination, to, message, err) && record_channel(job, "mail");
    if (scheme)
        return error_set(err, ERROR_CONFIG,
                         "alerts cannot go to %s://; use https://, http://, smtp://, smtps:// or a "
                         "command",
                         scheme);
    return alert_by_command(job, written, message, err) && record_channel(job, "command");
}
