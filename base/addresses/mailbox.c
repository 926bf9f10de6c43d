#include "base/addresses/mailbox.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/addresses/url.h"
#include "base/secret.h"
#include "base/text.h"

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

static bool add_recipients(Arena *arena, char *list, Mailbox *out, Error *err)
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

static bool read_parameter(Arena *arena, char *parameter, Mailbox *out, Error *err)
{
    const char *name = strsep(&parameter, "=");
    char *value = url_unescape(arena, parameter ? parameter : "");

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
static const char *read_credentials(Arena *arena, char *authority, Mailbox *out)
{
    char *at = strrchr(authority, '@');

    if (!at)
        return authority;
    *at = '\0';

    char *colon = strchr(authority, ':');

    if (colon)
        *colon = '\0';
    out->user = url_unescape(arena, authority);
    out->password = url_unescape(arena, colon ? colon + 1 : "");
    secret_register(out->password);
    return at + 1;
}

static const char *default_sender(Arena *arena, const Mailbox *mailbox)
{
    char host[HOST_NAME_MAX + 1] = "localhost";

    if (mailbox->user && strchr(mailbox->user, '@') && check_address(mailbox->user, &(Error){0}))
        return mailbox->user;
    gethostname(host, sizeof host - 1);
    return arena_printf(arena, "nightjar@%s", host);
}

bool mailbox_parse(Arena *arena, const char *url, Mailbox *out, Error *err)
{
    int scheme_length = (int)(strstr(url, "://") - url);
    char *authority = arena_copy(arena, url + scheme_length + strlen("://"));
    char *query = strrchr(authority, '?');

    *out = (Mailbox){0};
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
