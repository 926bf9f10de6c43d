/* One request, and the reply that is being built for it. */
#pragma once

#include <jansson.h>
#include <microhttpd.h>

#include "base/buffer.h"
#include "web/server/settings.h"

#define CONTENT_TYPE_TEXT "text/plain; charset=utf-8"

typedef struct {
    const WebSettings *settings;
    struct MHD_Connection *connection;
    const char *method;
    const char *path; /* Decoded, without the query. */
    Arena arena;

    unsigned status;
    const char *content_type;
    const char *header_name; /* One more header, if this reply needs it. */
    const char *header_value;
    Buffer body;
} Exchange;

/* NULL if the request has none of that name. */
const char *exchange_header(const Exchange *exchange, const char *name);
const char *exchange_parameter(const Exchange *exchange, const char *name);

/* Leaves `*out` alone if the parameter is absent. ERROR_CONFIG if it is not a number in range. */
bool exchange_number(const Exchange *exchange, const char *name, int64_t min, int64_t max,
                     int64_t *out, Error *err);

void exchange_reply_json(Exchange *exchange, const json_t *document);

/* Replies {"error": message}. */
void exchange_refuse(Exchange *exchange, unsigned status, const char *message);

/* Likewise, as 404 for ERROR_MISSING, 400 for ERROR_CONFIG, and 503 for the rest. */
void exchange_fail(Exchange *exchange, const Error *err);

/* Queues the reply, or "304 Not Modified" if the client already holds it. */
enum MHD_Result exchange_send(Exchange *exchange);

void exchange_release(Exchange *exchange);
