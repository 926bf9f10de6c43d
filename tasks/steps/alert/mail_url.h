/* What smtp://USER:PASSWORD@HOST:PORT?to=A,B&from=C&starttls=yes says. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *server; /* A URL of the scheme, host and port alone. */
    const char *user;   /* NULL without credentials. */
    const char *password;
    const char *sender;
    const char **recipients;
    size_t recipient_count;
    bool wants_starttls;
} MailUrl;

/* Registers the password as a secret. Each address is safe to put in a header or a command. */
bool mail_url_parse(Arena *arena, const char *url, MailUrl *out, Error *err);
