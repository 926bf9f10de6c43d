/* What the entries with `extract.tables` have found. A listing is [{name, table, key}], and
 * `listings` hold one by the name of each entry.
 *
 * When several entries find one name, one of them keeps it: the one that had it in the last run, or
 * else the first in the file. Each other's table gets an "alias", ENTRY-NAME, and keeps that from
 * then on. Its target is still made from "name". If it would only repeat the first's load, with the
 * same source and target, it gets "left_to" instead, and is not loaded twice. */
#pragma once

#include "engine/dag/dag.h"

typedef struct {
    const Dag *dag;
    const json_t *named; /* Tonight's listings whose names are final. */
    const json_t *found; /* Tonight's other listings. */
    const json_t *last;  /* Each entry's latest before tonight. */
} Listings;

/* Makes final the names of `listing`, which is the pattern's. Adds sentences to `warnings`, which
 * may be NULL. */
bool listing_choose_names(const Listings *listings, const DagTable *pattern, json_t *listing,
                          json_t *warnings, Error *err);

/* A listed table's name in the run, or NULL if it is left to another entry. */
const char *listing_table_name(const json_t *member);

/* A new reference to a listed table's settings. */
json_t *listing_table_settings(const DagTable *pattern, const json_t *member);
