#include "tasks/stores/sftp/known_hosts.h"

#include <fnmatch.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>

#include "base/buffer.h"
#include "base/byte_order_mark.h"
#include "base/text.h"
#include "tasks/net/base64.h"

#define BLANKS " \t\r"
#define HASH_PREFIX "|1|"

/* |1|SALT|HASH */
static bool hash_matches(Arena *arena, char *field, const char *name)
{
    char *hash = field + strlen(HASH_PREFIX);
    size_t salt_size;
    const void *salt = base64_bytes(arena, strsep(&hash, "|"), &salt_size);
    unsigned char digest[SHA_DIGEST_LENGTH];

    return HMAC(EVP_sha1(), salt, (int)salt_size, (const void *)name, strlen(name), digest, NULL) &&
           text_equal(hash, base64_text(arena, digest, sizeof digest));
}

/* Only * and ? are special: the brackets of "[host]:port" stand for themselves. */
static bool pattern_matches(const char *pattern, const char *name)
{
    SCOPED(buffer_release) Buffer glob = {0};

    for (const char *c = pattern; *c; c++) {
        if (*c == '[' || *c == '\\')
            buffer_add_char(&glob, '\\');
        buffer_add_char(&glob, *c);
    }
    return fnmatch(buffer_text(&glob), name, FNM_CASEFOLD) == 0;
}

static bool hosts_match(Arena *arena, char *field, const char *name)
{
    bool matched = false;

    if (text_starts_with(field, HASH_PREFIX))
        return hash_matches(arena, field, name);
    for (const char *pattern; (pattern = strsep(&field, ","));) {
        if (*pattern == '!' && pattern_matches(pattern + 1, name))
            return false;
        matched = matched || pattern_matches(pattern, name);
    }
    return matched;
}

/* [@MARKER] HOSTS TYPE KEY [COMMENT]. False for a line that says nothing about `name`. */
static bool parse_line(Arena *arena, char *line, const char *name, HostKey *out)
{
    char *rest;
    char *hosts = strtok_r(line, BLANKS, &rest);

    if (!hosts || *hosts == '#')
        return false;
    if (*hosts == '@') {
        out->status = text_equal(hosts, "@revoked") ? HOST_KEY_REVOKED : HOST_KEY_AUTHORITY;
        hosts = strtok_r(NULL, BLANKS, &rest);
    }
    out->type = strtok_r(NULL, BLANKS, &rest);
    out->key = strtok_r(NULL, BLANKS, &rest);
    return out->key && (out->status == HOST_KEY_REVOKED || hosts_match(arena, hosts, name));
}

static KnownHost find_name(Arena *arena, const char *contents, const char *name)
{
    KnownHost known = {0};
    char *rest = arena_copy(arena, contents);

    for (int line = 1; rest; line++) {
        HostKey key = {.line = line};

        if (parse_line(arena, strsep(&rest, "\n"), name, &key)) {
            known.keys = arena_extend(arena, known.keys, known.count, sizeof key);
            known.keys[known.count++] = key;
        }
    }
    return known;
}

/* A NULL `type` or `key` matches any. */
static const HostKey *find_key(const KnownHost *known, unsigned status, const char *type,
                               const char *key)
{
    for (size_t i = 0; i < known->count; i++) {
        const HostKey *entry = &known->keys[i];

        if (entry->status == status && (!type || text_equal(entry->type, type)) &&
            (!key || text_equal(entry->key, key)))
            return entry;
    }
    return NULL;
}

KnownHost known_hosts_find(Arena *arena, const char *contents, const char *host, const char *port)
{
    contents += byte_order_mark_size(contents, strlen(contents));

    KnownHost known = find_name(arena, contents, arena_printf(arena, "[%s]:%s", host, port));

    if (find_key(&known, HOST_KEY_TRUSTED, NULL, NULL))
        return known;

    KnownHost portless = find_name(arena, contents, host);

    return portless.count >= known.count ? portless : known;
}

bool known_host_trusts(const KnownHost *known, const char *type)
{
    return find_key(known, HOST_KEY_TRUSTED, type, NULL) != NULL;
}

bool known_host_check(const KnownHost *known, const char *path, const char *type, const char *key,
                      Error *err)
{
    const HostKey *entry = find_key(known, HOST_KEY_REVOKED, NULL, key);

    if (entry)
        return error_set(err, ERROR_CONFIG, "%s:%d: the server's host key is revoked", path,
                         entry->line);
    if (find_key(known, HOST_KEY_TRUSTED, NULL, key))
        return true;
    if ((entry = find_key(known, HOST_KEY_TRUSTED, type, NULL)))
        return error_set(err, ERROR_CONFIG,
                         "%s:%d: the server's host key has changed, or this is an impostor", path,
                         entry->line);
    if ((entry = find_key(known, HOST_KEY_TRUSTED, NULL, NULL)))
        return error_set(
            err, ERROR_CONFIG,
            "%s:%d: this host key is of type %s, which could not be agreed with the server", path,
            entry->line, entry->type);
    if ((entry = find_key(known, HOST_KEY_AUTHORITY, NULL, NULL)))
        return error_set(
            err, ERROR_CONFIG,
            "%s:%d: host certificates are not supported, so the host key must be listed", path,
            entry->line);
    return error_set(err, ERROR_CONFIG, "the server's host key is not in %s", path);
}
