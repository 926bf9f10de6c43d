#include "base/addresses/bucket.h"

#include <string.h>

#include "base/text.h"

#define BUCKET_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

bool bucket_address_parse(const char *url, Arena *arena, BucketAddress *out, Error *err)
{
    size_t scheme_length = strcspn(url, ":");
    const char *rest = url + scheme_length;
    const char *name = text_starts_with(rest, "://") ? rest + strlen("://") : "";
    const char *path = name + strspn(name, BUCKET_CHARACTERS);

    if (path == name || (*path && *path != '/'))
        return error_set(err, ERROR_CONFIG, "the url must look like %.*s://BUCKET/PREFIX",
                         (int)scheme_length, url);
    out->name = arena_copy_bytes(arena, name, (size_t)(path - name));
    path += strspn(path, "/");

    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        length--;
    out->path = arena_copy_bytes(arena, path, length);
    return true;
}

bool bucket_check_url(const char *url, const json_t *connection, Error *err)
{
    SCOPED(arena_release) Arena arena = {0};

    (void)connection;
    return bucket_address_parse(url, &arena, &(BucketAddress){0}, err);
}

bool s3_check_keys(const json_t *connection, Error *err)
{
    return !json_object_get(connection, "access_key_id") ==
               !json_object_get(connection, "secret_access_key") ||
           error_set(err, ERROR_CONFIG,
                     "no S3 credentials: set both access_key_id and secret_access_key, or neither");
}
