#include "tasks/warehouses/snowflake/key_pair.h"

#include <openssl/sha.h>
#include <openssl/x509.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/document.h"
#include "base/memory.h"
#include "base/units.h"
#include "tasks/net/base64.h"
#include "tasks/net/jwt.h"

/* Snowflake honours a token for an hour at most. */
enum { LIFE_MS = 59 * MINUTE_MS, RENEW_AFTER_MS = 45 * MINUTE_MS };

typedef struct {
    HttpTokens tokens;
    EVP_PKEY *key;
    const char *subject;
    const char *issuer;
    Buffer token;
    int64_t renew_ms;
} KeyPair;

static bool sign_token(KeyPair *pair, Error *err)
{
    int64_t now_ms = clock_now_ms();
    json_int_t issued = now_ms / SECOND_MS;
    SCOPED(document_release)
    json_t *claims = json_pack("{ss ss sI sI}", "iss", pair->issuer, "sub", pair->subject, "iat",
                               issued, "exp", issued + LIFE_MS / SECOND_MS);

    pair->token.size = 0;
    pair->renew_ms = now_ms + RENEW_AFTER_MS;
    return jwt_sign(pair->key, NULL, claims, &pair->token, err);
}

static bool get_token(HttpTokens *tokens, bool renew, const char **out, Error *err)
{
    KeyPair *pair = (KeyPair *)tokens;
    bool is_fresh = !renew && pair->token.size > 0 && clock_now_ms() < pair->renew_ms;

    if (!is_fresh && !sign_token(pair, err))
        return false;
    *out = buffer_text(&pair->token);
    return true;
}

static void close_key_pair(HttpTokens *tokens)
{
    KeyPair *pair = (KeyPair *)tokens;

    jwt_key_release(&pair->key);
    buffer_release(&pair->token);
    free(pair);
}

static bool read_key(const ConnectionSettings *settings, EVP_PKEY **out, Error *err)
{
    const char *path = settings->key_file;
    SCOPED(buffer_release) Buffer pem = {0};

    if (!file_read(path, MIB, &pem, err)) {
        err->kind = ERROR_CONFIG;
        return error_prefix(err, "key_file");
    }
    return jwt_key_parse(buffer_text(&pem), settings->passphrase, out, err) ||
           error_prefix(err, "key_file %s", path);
}

static const char *fingerprint_of(Arena *arena, EVP_PKEY *key)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    unsigned char *public_key = NULL;
    int size = i2d_PUBKEY(key, &public_key);

    SHA256(public_key, MAX(size, 0), digest);
    OPENSSL_free(public_key);
    return arena_printf(arena, "SHA256:%s", base64_text(arena, digest, sizeof digest));
}

bool snowflake_open_client(Snowflake *snowflake, const char *account, Error *err)
{
    Arena *arena = snowflake->warehouse.arena;
    const ConnectionSettings *settings = &snowflake->warehouse.connection.parsed;
    KeyPair *pair = memory_new(1, sizeof *pair);

    *pair = (KeyPair){.tokens = {get_token, close_key_pair}};
    snowflake->http = http_client_new(settings, &pair->tokens);
    if (!read_key(settings, &pair->key, err))
        return false;
    snowflake->fingerprint = fingerprint_of(arena, pair->key);
    pair->subject = arena_printf(arena, "%s.%s", account, snowflake->user);
    pair->issuer = arena_printf(arena, "%s.%s", pair->subject, snowflake->fingerprint);
    return true;
}
