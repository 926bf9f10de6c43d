#include "engine/process/loop.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"

enum { EVENTS_AT_ONCE = 64, NS_PER_MS = 1000 * 1000 };

static bool add(Loop *loop, int fd, Watch *watch, Error *err)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = watch};

    return (fd >= 0 && epoll_ctl(loop->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0) ||
           error_from_errno(err, "adding to the event loop");
}

bool loop_open(Loop *loop, Error *err)
{
    loop->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    loop->timer_fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC);
    loop->timer_ms = NEVER_MS;
    return add(loop, loop->timer_fd, NULL, err);
}

void loop_release(Loop *loop)
{
    file_release(&loop->epoll_fd);
    file_release(&loop->timer_fd);
}

bool loop_watch(Loop *loop, Watch *watch, Error *err)
{
    return add(loop, watch->fd, watch, err);
}

void loop_forget(Loop *loop, Watch *watch)
{
    if (watch->fd < 0)
        return;

    /* Closing is not enough while a child that has just been spawned still has a copy. */
    epoll_ctl(loop->epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
    file_release(&watch->fd);
    watch->fd = -1;
}

/* The timer is never read: it stays readable until it is set to another time. */
static void set_timer(Loop *loop, int64_t wake_ms)
{
    struct itimerspec setting = {0};

    if (wake_ms == loop->timer_ms)
        return;
    if (wake_ms != NEVER_MS) {
        int64_t at_ms = MAX(wake_ms, 1); /* Zero would disarm it. */

        setting.it_value = (struct timespec){at_ms / SECOND_MS, at_ms % SECOND_MS * NS_PER_MS};
    }
    timerfd_settime(loop->timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
    loop->timer_ms = wake_ms;
}

void loop_wait(Loop *loop, int64_t wake_ms)
{
    struct epoll_event events[EVENTS_AT_ONCE];

    set_timer(loop, wake_ms);

    int count = epoll_wait(loop->epoll_fd, events, EVENTS_AT_ONCE, -1);

    for (int i = 0; i < count; i++) {
        Watch *watch = events[i].data.ptr;

        if (watch)
            watch->ready(watch->context);
    }
}
