/* Preloaded into a process, this adds NIGHTJAR_TEST_CLOCK_SHIFT seconds to its time of day, so that
 * a test can make any night the open one. Deadlines that go to the kernel are shifted back. */
#include <semaphore.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

static time_t shift;

__attribute__((constructor)) static void read_shift(void)
{
    const char *seconds = getenv("NIGHTJAR_TEST_CLOCK_SHIFT");

    shift = seconds ? strtol(seconds, NULL, 10) : 0;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);

    if (result == 0 && clock_id == CLOCK_REALTIME)
        tp->tv_sec += shift;
    return result;
}

int timerfd_settime(int ufd, int flags, const struct itimerspec *utmr, struct itimerspec *otmr)
{
    struct itimerspec real = *utmr;

    if ((flags & TFD_TIMER_ABSTIME) && real.it_value.tv_sec != 0)
        real.it_value.tv_sec -= shift;
    return (int)syscall(SYS_timerfd_settime, ufd, flags, &real, otmr);
}

int sem_timedwait(sem_t *sem, const struct timespec *abstime)
{
    struct timespec real = {abstime->tv_sec - shift, abstime->tv_nsec};

    return sem_clockwait(sem, CLOCK_REALTIME, &real);
}
