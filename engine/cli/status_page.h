/* The status page, as `web` and `serve` both offer it. */
#pragma once

#include "engine/cli/command.h"
#include "engine/service/page_process.h"

/* For a command's list of options. */
// clang-format off
#define STATUS_PAGE_OPTIONS                                                                               \
    {"listen", "HOST:PORT", "where the page listens (default 127.0.0.1:8700; port 0 picks one)"},  \
    {"password-file", "FILE", "the page's password; required beyond loopback"},                    \
    {"tls-cert", "FILE", "serve the page over HTTPS with this PEM certificate chain"},             \
    {"tls-key", "FILE", "the certificate's PEM private key"},                                      \
    {"allow-host", "NAME", "also answer to this host name, as a reverse proxy may send it"},       \
    {"base-path", "PATH", "the prefix that a reverse proxy leaves on the page's requests"}
// clang-format on

/* Prints the page's address, and serves it until SIGINT or SIGTERM. */
ExitStatus status_page_serve(Invocation *call);

/* Does the same in a child process, and returns once the page is listening or has failed to.
 * Release `*out` either way. */
bool status_page_spawn(Invocation *call, PageProcess **out, Error *err);
