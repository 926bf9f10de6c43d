/* The parts of which fingerprints are made. Their results are stored, and must never change. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* `value` may be NULL. The order of an object's keys does not count. */
uint64_t hash_value(uint64_t seed, json_t *value);

/* Where it leads counts; how one logs in does not. */
uint64_t hash_connection(uint64_t seed, const json_t *connection);
