#include "tasks/progress.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "nightjar/attempt.h"

enum { REPORT_INTERVAL_MS = 500, WAIT_SHOWN_MS = 2000 };

static struct {
    _Atomic int64_t rows;
    _Atomic int64_t bytes;
    _Atomic int64_t total_bytes;
    _Atomic int64_t link_bytes;
    _Atomic int64_t throttled_ms;
    _Atomic int64_t pulses;
} so_far;

static struct {
    pthread_mutex_t mutex;
    char reason[WAITING_SIZE];
    int64_t until_ms;
} waiting = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static struct {
    const char *folder;
    pthread_t thread;
    int stop_event;
    bool started;
} reporter;

static void copy_wait(char into[static WAITING_SIZE])
{
    pthread_mutex_lock(&waiting.mutex);
    if (clock_steady_ms() < waiting.until_ms)
        memcpy(into, waiting.reason, strlen(waiting.reason));
    pthread_mutex_unlock(&waiting.mutex);
}

static void report_if_changed(AttemptProgress *reported)
{
    AttemptProgress now = {so_far.rows,
                           so_far.bytes,
                           so_far.total_bytes,
                           so_far.link_bytes,
                           so_far.throttled_ms,
                           so_far.pulses,
                           ""};
    Error ignored; /* The work itself will meet a full disk, and say so. */

    copy_wait(now.waiting);
    if (memcmp(&now, reported, sizeof now) != 0 &&
        attempt_progress_write(reporter.folder, &now, &ignored))
        *reported = now;
}

static void *keep_reporting(void *unused)
{
    struct pollfd stop = {.fd = reporter.stop_event, .events = POLLIN};
    AttemptProgress reported = {0};
    sigset_t every_signal;

    sigfillset(&every_signal);
    pthread_sigmask(SIG_BLOCK, &every_signal, NULL);
    while (!stop.revents) {
        poll(&stop, 1, REPORT_INTERVAL_MS);
        report_if_changed(&reported);
    }
    return unused;
}

void progress_start(const char *attempt_folder)
{
    reporter.folder = attempt_folder;
    reporter.stop_event = eventfd(0, EFD_CLOEXEC);
    reporter.started = reporter.stop_event >= 0 &&
                       pthread_create(&reporter.thread, NULL, keep_reporting, NULL) == 0;
}

void progress_stop(void)
{
    if (reporter.started && eventfd_write(reporter.stop_event, 1) == 0)
        pthread_join(reporter.thread, NULL);
    file_release(&reporter.stop_event);
}

void progress_expect_bytes(int64_t total)
{
    so_far.total_bytes = total;
}

void progress_add(int64_t rows, int64_t bytes)
{
    so_far.rows += rows;
    so_far.bytes += bytes;
}

void progress_add_link(int64_t bytes, int64_t throttled_ms)
{
    so_far.link_bytes += bytes;
    so_far.throttled_ms += throttled_ms;
}

void progress_pulse(void)
{
    so_far.pulses++;
}

void progress_wait(const char *reason)
{
    pthread_mutex_lock(&waiting.mutex);
    if (strncmp(waiting.reason, reason, sizeof waiting.reason - 1) != 0) {
        log_info("%s", reason);
        snprintf(waiting.reason, sizeof waiting.reason, "%s", reason);
    }
    waiting.until_ms = clock_steady_ms() + WAIT_SHOWN_MS;
    pthread_mutex_unlock(&waiting.mutex);
    progress_pulse();
}
