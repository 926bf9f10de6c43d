/* Datasets: the targets', and the private and staging ones that are made on demand. */
#pragma once

#include "tasks/warehouses/bigquery/bigquery.h"

/* Leaves NULL in `*out` if there is no such dataset. */
bool bigquery_get_dataset(BigQuery *bigquery, const char *name, json_t **out, Error *err);

/* Creates the dataset of AREA_PRIVATE or AREA_STAGING unless it exists, and checks that it suits.
 */
bool bigquery_prepare_area(BigQuery *bigquery, Area area, Error *err);
