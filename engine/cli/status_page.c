#include "engine/cli/status_page.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/byte_order_mark.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "engine/state/report/report.h"
#include "web/server/server.h"

#define DEFAULT_ADDRESS "127.0.0.1:8700"

static const StatusView status_view = {
    .overview = report_overview,
    .history = report_history,
    .trends = report_trends,
    .run = report_run,
    .timeline = report_timeline,
    .table = report_table,
    .task = report_task,
    .log_path = report_log_path,
};

/* Leaves `*out` alone if the option was not given. */
static bool read_option_file(Invocation *call, const char *option, const char **out, Error *err)
{
    const char *path = option_text(call, option);
    SCOPED(buffer_release) Buffer contents = {0};

    if (!path)
        return true;
    if (!file_read(path, MIB, &contents, err)) {
        err->kind = ERROR_CONFIG;
        return error_prefix(err, "--%s", option);
    }
    *out = arena_copy(&call->arena, buffer_text(&contents));
    return true;
}

static bool read_password(Invocation *call, const char **out, Error *err)
{
    const char *text = NULL;

    if (!read_option_file(call, "password-file", &text, err))
        return false;
    if (!text)
        return true;
    text += byte_order_mark_size(text, strlen(text));
    *out = arena_copy_bytes(&call->arena, text, strcspn(text, "\r\n"));
    if (**out == '\0')
        return error_set(err, ERROR_CONFIG, "--password-file: its first line is empty");
    return true;
}

/* "nightjar", "/nightjar" and "/nightjar/" are all the same prefix. */
static const char *read_base_path(Invocation *call)
{
    const char *path = option_text(call, "base-path");

    if (!path)
        return NULL;
    path += strspn(path, "/");

    int size = (int)strlen(path) - text_ends_with(path, "/");
    return size > 0 ? arena_printf(&call->arena, "/%.*s", size, path) : NULL;
}

static void read_allowed_hosts(Invocation *call, WebSettings *settings)
{
    const char **hosts = arena_new(&call->arena, call->option_count + 1, sizeof *hosts);

    for (size_t i = 0; i < call->option_count; i++) {
        if (text_equal(call->options[i].name, "allow-host"))
            hosts[settings->allowed_host_count++] = call->options[i].value;
    }
    settings->allowed_hosts = hosts;
}

static bool read_settings(Invocation *call, WebSettings *settings, Error *err)
{
    const char *address = option_text(call, "listen");

    *settings = (WebSettings){
        .view = &status_view,
        .home = call->home,
        .listen = address ? address : DEFAULT_ADDRESS,
        .base_path = read_base_path(call),
    };
    read_allowed_hosts(call, settings);
    if (!option_text(call, "tls-cert") != !option_text(call, "tls-key"))
        return error_set(err, ERROR_CONFIG, "HTTPS needs both --tls-cert and --tls-key");
    return read_password(call, &settings->password, err) &&
           read_option_file(call, "tls-cert", &settings->certificate, err) &&
           read_option_file(call, "tls-key", &settings->private_key, err);
}

/* Closes `*ready_fd` once the page is listening. */
static bool serve_until_stopped(Invocation *call, int *ready_fd, Error *err)
{
    SCOPED(web_server_stop) WebServer *server = NULL;
    WebSettings settings;
    sigset_t stops;
    int received;

    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);
    if (!read_settings(call, &settings, err) || !web_server_start(&settings, &server, err))
        return false;
    printf("Status page: %s\n", web_server_url(server));
    fflush(stdout);
    file_release(ready_fd);
    sigwait(&stops, &received);
    return true;
}

ExitStatus status_page_serve(Invocation *call)
{
    int nobody_waits = -1;
    Error err;

    if (serve_until_stopped(call, &nobody_waits, &err))
        return EXIT_DONE;
    return command_fail(err.kind == ERROR_CONFIG ? EXIT_USAGE : EXIT_FAILED, "%s", err.message);
}

/* A failure to start goes to the parent as the bytes of its Error. */
static _Noreturn void run_page_process(Invocation *call, pid_t parent, int ready_fd)
{
    Error err = {0};

    /* In a group of its own it misses Ctrl-C, and stays up while the engine drains. */
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent || serve_until_stopped(call, &ready_fd, &err))
        exit(EXIT_DONE);
    exit(write(ready_fd, &err, sizeof err) > 0 ? EXIT_USAGE : EXIT_FAILED);
}

bool status_page_spawn(Invocation *call, pid_t *child, Error *err)
{
    pid_t parent = getpid();
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno(err, "cannot start the status page");

    SCOPED(file_release) int from_child = ends[0];
    SCOPED(file_release) int to_parent = ends[1];
    fflush(NULL);
    pid_t forked = fork();
    if (forked < 0)
        return error_from_errno(err, "cannot start the status page");
    if (forked == 0)
        run_page_process(call, parent, to_parent);

    *child = forked;
    file_release(&to_parent);
    if (TEMP_FAILURE_RETRY(read(from_child, err, sizeof *err)) != sizeof *err)
        return true;
    status_page_stop(child);
    return false;
}

void status_page_stop(pid_t *child)
{
    /* If the engine's loop has already reaped it, its id may be another process's by now. */
    if (*child > 0 && waitpid(*child, NULL, WNOHANG) == 0) {
        kill(*child, SIGTERM);
        TEMP_FAILURE_RETRY(waitpid(*child, NULL, 0));
    }
    *child = 0;
}
