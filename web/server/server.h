/* The read-only HTTP server behind the status page, its API, /metrics and /healthz. */
#pragma once

#include "web/server/settings.h"

typedef struct WebServer WebServer;

/* Answers requests on one new thread, from which the view is called. All that `settings` points to
 * must outlive the server. */
bool web_server_start(const WebSettings *settings, WebServer **out, Error *err);

/* "http://127.0.0.1:8700/", with the port that was really bound. */
const char *web_server_url(const WebServer *server);

void web_server_stop(WebServer **server);
