#include "tasks/stores/sftp/address.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "base/addresses/servers.h"
#include "base/document.h"
#include "base/text.h"

static void url_release(CURLU **url)
{
    curl_url_cleanup(*url);
}

/* Decoded, or NULL if absent. */
static char *url_part(Arena *arena, CURLU *url, CURLUPart which)
{
    char *part = NULL;

    curl_url_get(url, which, &part, CURLU_URLDECODE);

    char *copy = arena_copy(arena, part);

    curl_free(part);
    return copy;
}

static const char *bare_host(char *host)
{
    for (char *c = host; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    host[strcspn(host, "]")] = '\0';
    return host + strspn(host, "[");
}

/* As OpenSSH and curl have it: no path at all, or one that begins /~, is in the user's home. */
static const char *folder_named(const char *path, bool has_path)
{
    if (!has_path || text_equal(path, "/~") || text_equal(path, "/~/"))
        return ".";
    return text_starts_with(path, "/~/") ? path + strlen("/~/") : path;
}

static bool parse_url(Arena *arena, const char *text, SftpAddress *out, Error *err)
{
    SCOPED(url_release) CURLU *url = curl_url();
    const char *authority = strstr(text, "://");
    unsigned flags = CURLU_NON_SUPPORT_SCHEME | CURLU_ALLOW_SPACE | CURLU_PATH_AS_IS;

    if (!sftp_check_url(text, NULL, err) || curl_url_set(url, CURLUPART_URL, text, flags) != 0 ||
        !url_part(arena, url, CURLUPART_USER) || !url_part(arena, url, CURLUPART_PATH))
        return sftp_refuse_url(err);

    const char *path = url_part(arena, url, CURLUPART_PATH);
    const char *port = url_part(arena, url, CURLUPART_PORT);
    char *host = url_part(arena, url, CURLUPART_HOST);
    bool has_path = strchr(authority + strlen("://"), '/') != NULL;

    out->user = url_part(arena, url, CURLUPART_USER);
    out->password = url_part(arena, url, CURLUPART_PASSWORD);
    out->url = arena_printf(arena, "sftp://%s@%s%s%s%s", out->user, host, port ? ":" : "",
                            port ? port : "", has_path ? path : "/~");
    out->host = bare_host(host);
    out->port = port ? port : "22";
    out->folder = folder_named(path, has_path);
    return true;
}

static const char *expand_home(Arena *arena, const char *path)
{
    const char *home = getenv("HOME");

    if (path && home && text_starts_with(path, "~/"))
        return arena_printf(arena, "%s%s", home, path + strlen("~"));
    return path;
}

bool sftp_address_parse(Arena *arena, const Connection *connection, SftpAddress *out, Error *err)
{
    const ConnectionSettings *settings = &connection->parsed;

    if (!parse_url(arena, connection->url, out, err))
        return false;
    if (settings->password)
        out->password = settings->password;
    out->key_file = expand_home(arena, settings->key_file);
    out->passphrase = settings->passphrase;
    out->known_hosts = expand_home(arena, settings->known_hosts);
    out->keep_alive_ms = settings->keep_alive_ms;
    out->stall_ms = settings->stall_timeout_ms;
    return true;
}
