#include "base/addresses/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_escape(const char *at)
{
    return at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
}

char *url_unescape(Arena *arena, const char *text)
{
    char *plain = arena_new(arena, strlen(text) + 1, 1);

    for (char *end = plain; *text; end++) {
        if (is_escape(text)) {
            *end = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += strlen("%XX");
        } else {
            *end = *text++;
        }
    }
    return plain;
}

bool url_check_http(const char *url, Error *err)
{
    return strncasecmp(url, "https://", strlen("https://")) == 0 ||
           strncasecmp(url, "http://", strlen("http://")) == 0 ||
           error_set(err, ERROR_CONFIG, "the address must begin with https:// or http://");
}
