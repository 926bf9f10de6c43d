/* snowflake://USER@ACCOUNT/DATABASE/SCHEMA */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *host;
    const char *account;  /* In upper case, without a region or a cloud. */
    const char *user;     /* In upper case. */
    const char *database; /* These two are as they were written, but decoded. */
    const char *schema;
} SnowflakeAddress;

/* The connection's `user` key serves if its URL names nobody. */
bool snowflake_address_parse(const char *url, const json_t *connection, Arena *arena,
                             SnowflakeAddress *out, Error *err);
bool snowflake_check_url(const char *url, const json_t *connection, Error *err);

/* It logs in with a private key, and never with a password. */
bool snowflake_check_keys(const json_t *connection, Error *err);
