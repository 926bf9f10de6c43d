/* OpenSSH's known_hosts format. libssh2's own reader ignores wildcards and @revoked, and gives up
 * on the whole file at the first line that it does not understand. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *type; /* "ssh-ed25519" */
    const char *key;  /* In base64. */
    int line;
    enum { HOST_KEY_TRUSTED, HOST_KEY_REVOKED, HOST_KEY_AUTHORITY } status;
} HostKey;

/* What a file says about one host. Revocations count whatever host they name. */
typedef struct {
    HostKey *keys;
    size_t count;
} KnownHost;

/* `host` is in lower case. Lines without a port stand in if none names this one, as in OpenSSH. */
KnownHost known_hosts_find(Arena *arena, const char *contents, const char *host, const char *port);

/* Whether any key of this type is trusted. */
bool known_host_trusts(const KnownHost *known, const char *type);

/* Succeeds only if `key` is trusted and not revoked. `path` is for the message. */
bool known_host_check(const KnownHost *known, const char *path, const char *type, const char *key,
                      Error *err);
