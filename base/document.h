/* JSON documents: reading and writing whole files, and looking values up by a dotted path such as
 * "extract.ready.marker". A look-up gives `fallback` for a NULL document, an absent member or one
 * of another type, and borrows from the document. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/files.h"

json_t *document_get(const json_t *document, const char *path);
const char *document_text(const json_t *document, const char *path, const char *fallback);
int64_t document_integer(const json_t *document, const char *path, int64_t fallback);
double document_number(const json_t *document, const char *path, double fallback);
bool document_flag(const json_t *document, const char *path, bool fallback);

/* As text_equal, with NULL for a member that is missing or is not text. */
bool document_text_is(const json_t *document, const char *path, const char *text);

/* For settings that the DAG checker has accepted, which stay as they were written: "30s", "64MB".
 */
int64_t document_duration_ms(const json_t *document, const char *path, int64_t fallback);
int64_t document_size(const json_t *document, const char *path, int64_t fallback);

/* A new string from any bytes, repaired to valid UTF-8; NULL gives JSON's null. */
json_t *document_new_text(const char *text);

bool document_read(const char *path, json_t **out, Error *err);

/* Also refuses a document whose "version" is absent or later than `version`. */
bool document_read_versioned(const char *path, int version, json_t **out, Error *err);

bool document_write(const char *path, const json_t *document, WriteSafety safety, Error *err);

/* For SCOPED(document_release). */
void document_release(json_t **document);
