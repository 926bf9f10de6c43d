/* bigquery://PROJECT/DATASET */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *project;
    const char *dataset;
} BigQueryAddress;

bool bigquery_address_parse(const char *url, Arena *arena, BigQueryAddress *out, Error *err);
bool bigquery_check_url(const char *url, const json_t *connection, Error *err);
