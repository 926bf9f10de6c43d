/* Requests about one object in Cloud Storage. */
#pragma once

#include "tasks/stores/cloud/bucket.h"

const char *gcs_object_url(const Bucket *bucket, Arena *arena, const char *key);

/* The object's resource is left in the response. */
bool gcs_get_object(Bucket *bucket, const char *key, HttpResponse *response, Error *err);

/* Absence is success. */
bool gcs_delete_object(Bucket *bucket, const char *key, Error *err);
