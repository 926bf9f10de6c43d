#include "engine/run/engine_open.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"
#include "engine/run/attempts/supervise.h"
#include "engine/run/background/background_action.h"
#include "engine/run/run_open.h"
#include "engine/state/ownership.h"

/* The kernel announces that a dying engine has closed the lock file just before it frees the locks.
 */
enum { LOCKS_FREED_MS = 100 };

static void hear_signal(void *context)
{
    Engine *engine = context;
    struct signalfd_siginfo heard;

    if (read(engine->signals.fd, &heard, sizeof heard) != sizeof heard)
        return;
    if (heard.ssi_signo == SIGHUP && engine->is_service) {
        engine->was_rung = true;
    } else if (heard.ssi_signo == SIGTERM && engine->mood == ENGINE_WORKING) {
        engine->mood = ENGINE_DRAINING;
    } else {
        attempts_interrupt(engine, engine->mood == ENGINE_STOPPING);
        engine->mood = ENGINE_STOPPING;
    }
}

static bool listen_for_signals(Engine *engine, Error *err)
{
    struct sigaction hangup;
    sigset_t wanted;

    sigemptyset(&wanted);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGTERM);
    sigaction(SIGHUP, NULL, &hangup);
    if (engine->is_service || hangup.sa_handler != SIG_IGN) /* As under nohup. */
        sigaddset(&wanted, SIGHUP);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, children would leave no exit status. */
    engine->signals.fd = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    return loop_watch(&engine->loop, &engine->signals, err);
}

static void hear_doorbell(void *context)
{
    Engine *engine = context;
    struct inotify_event event; /* Events about a watched file carry no name. */

    while (read(engine->doorbell.fd, &event, sizeof event) == sizeof event) {
        if (event.mask & IN_CLOSE_WRITE)
            engine->ring_again_ms = clock_now_ms() + LOCKS_FREED_MS;
        else
            engine->was_rung = true;
    }
}

static bool listen_for_doorbell(Engine *engine, Error *err)
{
    engine->doorbell.fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    return loop_watch(&engine->loop, &engine->doorbell, err) &&
           ownership_listen(engine->home, engine->doorbell.fd, err);
}

static Engine *new_engine(const EngineSetup *setup)
{
    Engine *engine = memory_new(1, sizeof(Engine));
    uint64_t seed;

    random_from_kernel(&seed, sizeof seed);
    *engine = (Engine){
        .home = setup->home,
        .jobs = setup->jobs,
        .is_service = setup->is_service,
        .scheduler = scheduler_new(setup->jobs, seed),
        .executors = {.loop = &engine->loop},
        .lock_fd = -1,
        .signals = {-1, hear_signal, engine},
        .doorbell = {-1, hear_doorbell, engine},
        .was_rung = true, /* For the requests that are already waiting. */
        .ring_again_ms = NEVER_MS,
        .sync_ms = NEVER_MS,
    };
    TAILQ_INIT(&engine->runs);
    TAILQ_INIT(&engine->attempts);
    TAILQ_INIT(&engine->chores);
    return engine;
}

bool engine_open(const EngineSetup *setup, Engine **out, Error *err)
{
    SCOPED(engine_release) Engine *engine = new_engine(setup);

    if (!loop_open(&engine->loop, err) || !listen_for_signals(engine, err) ||
        !state_open(setup->home, STATE_WRITE, &engine->state, err) ||
        !ownership_open(setup->home, &engine->lock_fd, err) || !listen_for_doorbell(engine, err))
        return false;
    if (setup->is_service && !ownership_take(engine->lock_fd, OWNERSHIP_OF_SERVICE))
        return error_set(err, ERROR_CONFIG, "another `nightjar serve` is using %s", setup->home);
    state_reserve_space(engine->state);
    for (size_t i = 0; setup->observers[i]; i++) {
        const Observer *hooks = setup->observers[i];

        engine_observe(engine, hooks, hooks->open ? hooks->open(engine) : engine);
    }
    *out = engine;
    engine = NULL;
    return true;
}

void engine_release(Engine **released)
{
    Engine *engine = *released;

    if (!engine)
        return;
    attempts_discard(engine);
    chores_discard(engine);
    executors_release(&engine->executors);
    while (!TAILQ_EMPTY(&engine->runs))
        run_close(TAILQ_FIRST(&engine->runs));
    ENGINE_NOTIFY(engine, close);
    for (size_t i = 0; i < engine->dag_count; i++)
        shared_dag_release(&engine->dags[i]);
    scheduler_release(&engine->scheduler);
    state_release(&engine->state);
    loop_forget(&engine->loop, &engine->signals);
    loop_forget(&engine->loop, &engine->doorbell);
    loop_release(&engine->loop);
    file_release(&engine->lock_fd);
    free(engine->dags);
    free(engine->observers);
    free(engine);
    *released = NULL;
}
