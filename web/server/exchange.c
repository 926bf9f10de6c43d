#include "web/server/exchange.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>
#include <zlib.h>

#include "base/document.h"
#include "base/text.h"

enum { SMALLEST_WORTH_COMPRESSING = 1024 };

static const char *const common_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "private, no-cache"},
    {"Vary", "Accept-Encoding"},
};

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *exchange_parameter(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool exchange_number(const Exchange *exchange, const char *name, int64_t min, int64_t max,
                     int64_t *out, Error *err)
{
    const char *text = exchange_parameter(exchange, name);

    if (text && (!text_to_integer(text, out) || *out < min || *out > max))
        return error_set(err, ERROR_CONFIG,
                         "%s must be a whole number from %" PRId64 " to %" PRId64, name, min, max);
    return true;
}

static int add_to_body(const char *bytes, size_t size, void *body)
{
    buffer_add(body, bytes, size);
    return 0;
}

void exchange_reply_json(Exchange *exchange, const json_t *document)
{
    exchange->content_type = "application/json";
    json_dump_callback(document, add_to_body, &exchange->body, JSON_COMPACT);
    buffer_add_char(&exchange->body, '\n');
}

void exchange_refuse(Exchange *exchange, unsigned status, const char *message)
{
    SCOPED(document_release)
    json_t *refusal = json_pack("{so}", "error", document_new_text(message));

    exchange->status = status;
    exchange_reply_json(exchange, refusal);
}

void exchange_fail(Exchange *exchange, const Error *err)
{
    unsigned status = MHD_HTTP_SERVICE_UNAVAILABLE;

    if (err->kind == ERROR_MISSING)
        status = MHD_HTTP_NOT_FOUND;
    else if (err->kind == ERROR_CONFIG)
        status = MHD_HTTP_BAD_REQUEST;
    exchange_refuse(exchange, status, err->message);
}

static bool header_mentions(const Exchange *exchange, const char *name, const char *word)
{
    const char *value = exchange_header(exchange, name);

    return value && strstr(value, word);
}

/* A phone asks for a live run every second, and its JSON shrinks to a tenth. */
static bool compress_body(Exchange *exchange)
{
    Buffer *body = &exchange->body;

    if (body->size < SMALLEST_WORTH_COMPRESSING ||
        !header_mentions(exchange, MHD_HTTP_HEADER_ACCEPT_ENCODING, "deflate"))
        return false;

    uLongf size = compressBound(body->size);
    Bytef *packed = arena_new(&exchange->arena, size, 1);
    if (compress2(packed, &size, (const Bytef *)body->bytes, body->size, Z_BEST_SPEED) != Z_OK)
        return false;
    body->size = 0;
    buffer_add(body, packed, size);
    return true;
}

/* Weak, because it stands for the compressed and the plain body alike. */
static const char *entity_tag(Exchange *exchange)
{
    uint64_t hash = XXH3_64bits(exchange->body.bytes, exchange->body.size);

    return arena_printf(&exchange->arena, "W/\"%016" PRIx64 "\"", hash);
}

static void add_header(struct MHD_Response *response, const char *name, const char *value)
{
    if (value)
        MHD_add_response_header(response, name, value);
}

enum MHD_Result exchange_send(Exchange *exchange)
{
    const char *tag = exchange->status == MHD_HTTP_OK ? entity_tag(exchange) : NULL;
    bool is_held =
        tag && header_mentions(exchange, MHD_HTTP_HEADER_IF_NONE_MATCH, strchr(tag, '"'));
    bool is_compressed = !is_held && compress_body(exchange);
    struct MHD_Response *response = MHD_create_response_from_buffer(
        is_held ? 0 : exchange->body.size, exchange->body.bytes, MHD_RESPMEM_MUST_COPY);

    if (!response)
        return MHD_NO;
    for (size_t i = 0; i < COUNT_OF(common_headers); i++)
        add_header(response, common_headers[i][0], common_headers[i][1]);
    add_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, exchange->content_type);
    add_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, is_compressed ? "deflate" : NULL);
    add_header(response, MHD_HTTP_HEADER_ETAG, tag);
    add_header(response, exchange->header_name, exchange->header_value);

    unsigned status = is_held ? MHD_HTTP_NOT_MODIFIED : exchange->status;
    enum MHD_Result result = MHD_queue_response(exchange->connection, status, response);
    MHD_destroy_response(response);
    return result;
}

void exchange_release(Exchange *exchange)
{
    buffer_release(&exchange->body);
    arena_release(&exchange->arena);
}
