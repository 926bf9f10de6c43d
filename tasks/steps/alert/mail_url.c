#include "tasks/steps/alert/mail_url.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/secret.h"
#include "base/text.h"
#include "tasks/net/http.h"

#define EXAMPLE "smtp://mail.example.com?to=ops@example.com"

static bool check_address(const char *address, Error *err)
{
    bool is_plain = *address;

    for (const char *at = address; *at; at++)
        is_plain &= isgraph((unsigned char)*at) && !strchr("<>(),;:\\\"", *at);
    return is_plain ||
           error_set(err, ERROR_CONFIG,
                     "`to` and `from` in a mail URL take bare addresses, as in " EXAMPLE);
}

static bool add_recipients(Arena *arena, char *list, MailUrl *out, Error *err)
{
    for (char *address; (address = strsep(&list, ", "));) {
        if (!*address)
            continue;
        if (!check_address(address, err))
            return false;
        out->recipients =
            arena_extend(arena, out->recipients, out->recipient_count, sizeof(char *));
        out->recipients[out->recipient_count++] = address;
    }
    return true;
}

static bool read_parameter(Arena *arena, char *parameter, MailUrl *out, Error *err)
{
    const char *name = strsep(&parameter, "=");
    char *value = http_unescape(arena, parameter ? parameter : "");

    if (text_equal(name, "to"))
        return add_recipients(arena, value, out, err);
    if (text_equal(name, "from")) {
        out->sender = value;
        return check_address(value, err);
    }
    out->wants_starttls = true;
    return (text_equal(name, "starttls") && text_equal(value, "yes")) ||
           error_set(err, ERROR_CONFIG,
                     "a mail URL takes only to=, from= and starttls=yes, as in " EXAMPLE);
}

/* People do not escape the @ in a user's name or a password, so those run to the last one. */
static const char *read_credentials(Arena *arena, char *authority, MailUrl *out)
{
    char *at = strrchr(authority, '@');

    if (!at)
        return authority;
    *at = '\0';

    char *colon = strchr(authority, ':');

    if (colon)
        *colon = '\0';
    out->user = http_unescape(arena, authority);
    out->password = http_unescape(arena, colon ? colon + 1 : "");
    secret_register(out->password);
    return at + 1;
}

static const char *default_sender(Arena *arena, const MailUrl *url_parts)
{
    char host[HOST_NAME_MAX + 1] = "localhost";

    if (url_parts->user && strchr(url_parts->user, '@') &&
        check_address(url_parts->user, &(Error){0}))
        return url_parts->user;
    gethostname(host, sizeof host - 1);
    return arena_printf(arena, "nightjar@%s", host);
}

bool mail_url_parse(Arena *arena, const char *url, MailUrl *out, Error *err)
{
    int scheme_length = (int)(strstr(url, "://") - url);
    char *authority = arena_copy(arena, url + scheme_length + strlen("://"));
    char *query = strrchr(authority, '?');

    *out = (MailUrl){0};
    if (query)
        *query++ = '\0';

    const char *host = read_credentials(arena, authority, out);

    out->server =
        arena_printf(arena, "%.*s://%.*s", scheme_length, url, (int)strcspn(host, "/"), host);
    for (char *parameter; (parameter = strsep(&query, "&"));) {
        if (*parameter && !read_parameter(arena, parameter, out, err))
            return false;
    }
    if (!out->sender)
        out->sender = default_sender(arena, out);
    return out->recipient_count > 0 ||
           error_set(err, ERROR_CONFIG, "a mail URL needs its recipients, as in " EXAMPLE);
}
