#include "tasks/guarded_command.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "nightjar/ticket.h"

enum { CHECK_EVERY_NS = 250 * 1000 * 1000, EXIT_NOT_STARTED = 127 };

/* A host that is cut off hangs as it reads the ticket, and an NFS server gives its lock away
 * after 90 s. The command must be dead by then. */
enum { LONGEST_CHECK_S = 60 };

static void kill_group(union sigval leader)
{
    kill(-leader.sival_int, SIGKILL);
}

static bool has_ended(pid_t leader)
{
    siginfo_t about = {0};

    /* Until it is reaped, the leader keeps the group's number from being reused. */
    return waitid(P_PID, (id_t)leader, &about, WEXITED | WNOHANG | WNOWAIT) != 0 || about.si_pid;
}

/* Returns whether the command ended by itself. */
static bool wait_while_valid(const Ticket *ticket, pid_t leader, const sigset_t *awaited,
                             timer_t watchdog)
{
    bool was_stopped = false;

    while (!has_ended(leader)) {
        timer_settime(watchdog, 0, &(struct itimerspec){.it_value.tv_sec = LONGEST_CHECK_S}, NULL);
        if (!ticket_is_valid(ticket))
            return false;
        if (sigtimedwait(awaited, NULL, &(struct timespec){.tv_nsec = CHECK_EVERY_NS}) == SIGTERM) {
            was_stopped = true;
            kill(-leader, SIGTERM);
        }
    }
    return !was_stopped;
}

static bool wait_with_watchdog(const Ticket *ticket, pid_t leader, const sigset_t *awaited)
{
    struct sigevent alarm = {
        .sigev_notify = SIGEV_THREAD,
        .sigev_notify_function = kill_group,
        .sigev_value.sival_int = leader,
    };
    timer_t watchdog;

    if (timer_create(CLOCK_MONOTONIC, &alarm, &watchdog) != 0) {
        log_error("cannot set a timer: %m");
        return false;
    }

    bool has_ended_by_itself = wait_while_valid(ticket, leader, awaited, watchdog);

    timer_delete(watchdog);
    return has_ended_by_itself;
}

static pid_t start(char *const *command, const sigset_t *awaited)
{
    pid_t leader = fork();

    if (leader < 0)
        return leader;
    setpgid(leader, leader); /* In both processes, for either may come first. */
    if (leader > 0)
        return leader;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_UNBLOCK, awaited, NULL);
    execv(command[0], command);
    log_error("cannot start %s: %m", command[0]);
    _exit(EXIT_NOT_STARTED);
}

/* Slurm's SIGTERM may reach the command first, which may answer with exit status 0. But SIGCONT
 * goes to every process before that, and then it is left to Slurm to say how the job ended. */
static bool may_be_cancelled(void)
{
    sigset_t pending;

    return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT);
}

static bool run(const Ticket *ticket, char *const *command, Error *err)
{
    sigset_t awaited;
    int status = 0;

    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGCONT);
    sigprocmask(SIG_BLOCK, &awaited, NULL);

    pid_t leader = start(command, &awaited);

    if (leader < 0)
        return error_from_errno(err, "cannot start %s", command[0]);

    sigdelset(&awaited, SIGCONT); /* It stays pending. */

    bool has_ended_by_itself = wait_with_watchdog(ticket, leader, &awaited);

    kill(-leader, SIGKILL);
    waitpid(leader, &status, 0);
    return has_ended_by_itself && (may_be_cancelled() || ticket_write_exit(ticket, status, err)) &&
           status == 0;
}

int guarded_command_run(const char *log, const char *token, char *const *command)
{
    /* The command inherits the lock, which so lasts as long as any process of it. */
    SCOPED(file_release) int lock = open(log, O_WRONLY | O_APPEND);
    Ticket ticket = {.log = log};
    Error problem = {0};

    snprintf(ticket.token, sizeof ticket.token, "%s", token);
    if (lock < 0 || flock(lock, LOCK_EX) != 0)
        error_from_errno(&problem, "cannot lock %s, which every node must share", log);
    else if (ticket_is_valid(&ticket) && run(&ticket, command, &problem))
        return EXIT_SUCCESS;
    if (problem.message[0])
        log_error("%s", problem.message);
    return EXIT_FAILURE;
}
