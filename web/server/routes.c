#include "web/server/routes.h"

#include <string.h>

#include "base/document.h"
#include "base/text.h"
#include "web/server/assets.h"
#include "web/server/log_window.h"
#include "web/server/monitoring.h"

enum { DEFAULT_RUNS_A_PAGE = 30, MAX_RUNS_A_PAGE = 400 };

/* Each star in `pattern` takes one segment of `path`: the DAG, then the run, then a name. */
static bool matches(Arena *arena, const char *pattern, const char *path, StatusQuery *query)
{
    const char **captures[] = {&query->dag, &query->run, &query->name};
    size_t captured = 0;

    for (; *pattern; pattern++) {
        size_t size = *pattern == '*' ? strcspn(path, "/") : *pattern == *path;

        if (size == 0)
            return false;
        if (*pattern == '*')
            *captures[captured++] = arena_copy_bytes(arena, path, size);
        path += size;
    }
    return *path == '\0';
}

static bool read_parameters(const Exchange *exchange, StatusQuery *query, Error *err)
{
    query->before = exchange_parameter(exchange, "before");
    query->limit = DEFAULT_RUNS_A_PAGE;
    return exchange_number(exchange, "limit", 1, MAX_RUNS_A_PAGE, &query->limit, err) &&
           exchange_number(exchange, "attempt", 1, INT32_MAX, &query->attempt, err);
}

static bool read_log(Exchange *exchange, const StatusQuery *query, json_t **out, Error *err)
{
    LogWindow window = {.from = LOG_UNSET, .to = LOG_UNSET};
    const char *path = NULL;

    return exchange_number(exchange, "from", 0, INT64_MAX, &window.from, err) &&
           exchange_number(exchange, "to", 0, INT64_MAX, &window.to, err) &&
           exchange->settings->view->log_path(query, &exchange->arena, &path, err) &&
           log_window_read(path, window, out, err);
}

static bool ask_view(Exchange *exchange, json_t **out, Error *err)
{
    const StatusView *view = exchange->settings->view;
    const struct {
        const char *pattern;
        StatusAnswer *answer;
    } routes[] = {
        {"/api/dags", view->overview},
        {"/api/dags/*/runs", view->history},
        {"/api/dags/*/trends", view->trends},
        {"/api/dags/*/runs/*", view->run},
        {"/api/dags/*/runs/*/timeline", view->timeline},
        {"/api/dags/*/runs/*/tables/*", view->table},
        {"/api/dags/*/runs/*/tasks/*", view->task},
    };
    StatusQuery query = {.home = exchange->settings->home};

    if (!read_parameters(exchange, &query, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (matches(&exchange->arena, routes[i].pattern, exchange->path, &query))
            return routes[i].answer(&query, out, err);
    }
    if (matches(&exchange->arena, "/api/dags/*/runs/*/tasks/*/log", exchange->path, &query))
        return read_log(exchange, &query, out, err);
    return error_set(err, ERROR_MISSING, "no such route; the API starts at /api/dags");
}

static void answer_api(Exchange *exchange)
{
    SCOPED(document_release) json_t *document = NULL;
    Error err;

    if (ask_view(exchange, &document, &err))
        exchange_reply_json(exchange, document);
    else
        exchange_fail(exchange, &err);
}

static const char *content_type_of(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (text_ends_with(path, types[i][0]))
            return types[i][1];
    }
    return CONTENT_TYPE_TEXT;
}

static void answer_asset(Exchange *exchange)
{
    const char *path = text_equal(exchange->path, "/") ? "/index.html" : exchange->path;

    for (const Asset *asset = assets; asset->path; asset++) {
        if (text_equal(asset->path, path)) {
            exchange->content_type = content_type_of(path);
            buffer_add(&exchange->body, asset->bytes, asset->size);
            return;
        }
    }
    exchange_refuse(exchange, MHD_HTTP_NOT_FOUND, "no such page");
}

static void strip_base_path(Exchange *exchange)
{
    const char *base = exchange->settings->base_path;

    if (!base || !text_starts_with(exchange->path, base))
        return;

    const char *rest = exchange->path + strlen(base);
    if (*rest == '/' || *rest == '\0')
        exchange->path = rest;
}

/* The page's links are relative, so its own address must end in a slash. */
static void redirect_to_page(Exchange *exchange)
{
    exchange->status = MHD_HTTP_FOUND;
    exchange->header_name = MHD_HTTP_HEADER_LOCATION;
    exchange->header_value = arena_printf(&exchange->arena, "%s/", exchange->settings->base_path);
}

void routes_answer(Exchange *exchange)
{
    strip_base_path(exchange);
    if (exchange->settings->base_path && text_equal(exchange->path, ""))
        redirect_to_page(exchange);
    else if (text_starts_with(exchange->path, "/api"))
        answer_api(exchange);
    else if (text_equal(exchange->path, "/metrics"))
        monitoring_answer_metrics(exchange);
    else if (text_equal(exchange->path, "/healthz"))
        monitoring_answer_health(exchange);
    else
        answer_asset(exchange);
}
