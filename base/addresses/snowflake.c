#include "base/addresses/snowflake.h"

#include <ctype.h>
#include <string.h>

#include "base/addresses/url.h"
#include "base/document.h"
#include "base/text.h"

#define DOMAIN ".snowflakecomputing.com"

static bool refuse_password(Error *err)
{
    return error_set(err, ERROR_CONFIG,
                     "Snowflake's SQL API takes no password; set key_file instead");
}

static bool is_host_name(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (!isalnum((unsigned char)*at) && !strchr("-_.", *at))
            return false;
    }
    return isalnum((unsigned char)*text);
}

static bool read_account(Arena *arena, const char *account, SnowflakeAddress *out, Error *err)
{
    const char *host = text_to_lower(arena_copy(arena, account));

    if (!is_host_name(host))
        return error_set(err, ERROR_CONFIG,
                         "the url's account must be what comes before " DOMAIN " in its address");
    out->host = text_ends_with(host, DOMAIN) ? host : arena_printf(arena, "%s" DOMAIN, host);
    out->account = text_to_upper(arena_copy_bytes(arena, host, strcspn(host, ".")));
    return true;
}

/* A user's name may be a mail address, so the account follows the last @. */
static bool read_authority(Arena *arena, const char *user, char *authority, SnowflakeAddress *out,
                           Error *err)
{
    char *at = strrchr(authority, '@');

    if (at && memchr(authority, ':', at - authority))
        return refuse_password(err);
    if (at) {
        *at = '\0';
        user = url_unescape(arena, authority);
    }
    if (!*user)
        return error_set(err, ERROR_CONFIG, "name the user, in the url or with the key `user`");
    out->user = text_to_upper(arena_copy(arena, user));
    return read_account(arena, at ? at + 1 : authority, out, err);
}

bool snowflake_address_parse(const char *url, const json_t *connection, Arena *arena,
                             SnowflakeAddress *out, Error *err)
{
    const char *slashes = strstr(url, "://");
    char *rest = arena_copy(arena, slashes ? slashes + strlen("://") : "");
    char *authority = strsep(&rest, "/");
    const char *database = strsep(&rest, "/");
    const char *schema = strsep(&rest, "/");

    if (!schema || !*database || !*schema || (rest && *rest) || strpbrk(url, "?#"))
        return error_set(err, ERROR_CONFIG,
                         "the url must be snowflake://USER@ACCOUNT/DATABASE/SCHEMA");
    out->database = url_unescape(arena, database);
    out->schema = url_unescape(arena, schema);
    return read_authority(arena, document_text(connection, "user", ""), authority, out, err);
}

bool snowflake_check_url(const char *url, const json_t *connection, Error *err)
{
    SCOPED(arena_release) Arena arena = {0};

    return snowflake_address_parse(url, connection, &arena, &(SnowflakeAddress){0}, err);
}

bool snowflake_check_keys(const json_t *connection, Error *err)
{
    if (json_object_get(connection, "password"))
        return refuse_password(err);
    return json_object_get(connection, "key_file") ||
           error_set(err, ERROR_CONFIG, "set key_file to the user's private RSA key");
}
