#include "tasks/sources/database/odbc/connection_string.h"

#include <curl/curl.h>
#include <string.h>
#include <strings.h>

#include "base/addresses/servers.h"
#include "base/text.h"

static void end_attribute(Buffer *string)
{
    if (string->size > 0 && string->bytes[string->size - 1] != ';')
        buffer_add_char(string, ';');
}

/* Braces only where they are needed, since not every driver takes them off again. */
static void add_attribute(Buffer *string, const char *key, const char *value)
{
    if (!value || !*value)
        return;
    end_attribute(string);
    if (!strpbrk(value, ";{} ")) {
        buffer_printf(string, "%s=%s", key, value);
        return;
    }
    buffer_printf(string, "%s={", key);
    for (const char *at = value; *at; at++)
        buffer_add(string, *at == '}' ? "}}" : at, *at == '}' ? 2 : 1);
    buffer_add_char(string, '}');
}

void odbc_string_from_connection(Buffer *into, const Connection *connection)
{
    buffer_add_text(into, strchr(connection->url, ':') + 1);
    add_attribute(into, "UID", connection->parsed.user);
    add_attribute(into, "PWD", connection->parsed.password);
}

/* NULL if the URL has no such part. */
static const char *url_part(CURLU *url, CURLUPart which, Arena *arena)
{
    char *part = NULL;

    curl_url_get(url, which, &part, which == CURLUPART_PORT ? 0 : CURLU_URLDECODE);

    const char *copy = arena_copy(arena, part);

    curl_free(part);
    return copy;
}

static void url_release(CURLU **url)
{
    curl_url_cleanup(*url);
}

bool odbc_string_for_oracle(Buffer *into, const Connection *connection, const char *driver,
                            Error *err)
{
    SCOPED(url_release) CURLU *url = curl_url();
    SCOPED(arena_release) Arena arena = {0};

    if (curl_url_set(url, CURLUPART_URL, connection->url, CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK)
        return oracle_refuse_url(err);

    const char *host = url_part(url, CURLUPART_HOST, &arena);
    const char *port = url_part(url, CURLUPART_PORT, &arena);
    const char *service = url_part(url, CURLUPART_PATH, &arena);
    const ConnectionSettings *settings = &connection->parsed;

    add_attribute(into, "Driver", driver);
    add_attribute(into, "DBQ",
                  arena_printf(&arena, "%s%s%s%s", host, port ? ":" : "", port ? port : "",
                               service && !text_equal(service, "/") ? service : ""));
    add_attribute(into, "UID",
                  settings->user ? settings->user : url_part(url, CURLUPART_USER, &arena));
    add_attribute(into, "PWD",
                  settings->password ? settings->password
                                     : url_part(url, CURLUPART_PASSWORD, &arena));
    return true;
}

/* `key` ends with its equals sign. */
static bool sets(const char *string, const char *key, size_t key_length)
{
    for (const char *at = string; at; at = strchr(at, ';')) {
        at += strspn(at, "; ");
        if (strncasecmp(at, key, key_length) == 0)
            return true;
    }
    return false;
}

bool odbc_string_add_defaults(Buffer *string, const char *options)
{
    size_t size_before = string->size;

    for (const char *at = options; at && *at; at += strspn(at, ";")) {
        size_t length = strcspn(at, ";");

        if (!sets(buffer_text(string), at, strcspn(at, "=") + 1)) {
            end_attribute(string);
            buffer_add(string, at, length);
        }
        at += length;
    }
    return string->size > size_before;
}
