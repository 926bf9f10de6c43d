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

static void on_signal(void *context)
{
    Engine *engine = context;
    struct signalfd_siginfo info;

    if (read(engine->signals.fd, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo == SIGHUP && engine->is_service) {
        engine->must_reread_state = true;
    } else if (info.ssi_signo == SIGTERM && engine->phase == ENGINE_WORKING) {
        engine->phase = ENGINE_DRAINING;
    } else {
        attempts_interrupt(engine, engine->phase == ENGINE_STOPPING);
        engine->phase = ENGINE_STOPPING;
    }
}

static bool watch_signals(Engine *engine, Error *err)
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

static void on_state_change(void *context)
{
    Engine *engine = context;
    struct inotify_event event; /* Events about a watched file carry no name. */

    while (read(engine->state_changes.fd, &event, sizeof event) == sizeof event) {
        if (event.mask & IN_CLOSE_WRITE)
            engine->reread_again_ms = clock_now_ms() + LOCKS_FREED_MS;
        else
            engine->must_reread_state = true;
    }
}

static bool watch_state_changes(Engine *engine, Error *err)
{
    engine->state_changes.fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    return loop_watch(&engine->loop, &engine->state_changes, err) &&
           ownership_watch_changes(engine->home, engine->state_changes.fd, err);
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
        .signals = {-1, on_signal, engine},
        .state_changes = {-1, on_state_change, engine},
        .must_reread_state = true, /* For the requests that are already waiting. */
        .reread_again_ms = NEVER_MS,
        .sync_ms = NEVER_MS,
    };
    TAILQ_INIT(&engine->runs);
    TAILQ_INIT(&engine->attempts);
    TAILQ_INIT(&engine->background_actions);
    return engine;
}

bool engine_open(const EngineSetup *setup, Engine **out, Error *err)
{
    SCOPED(engine_release) Engine *engine = new_engine(setup);

    if (!loop_open(&engine->loop, err) || !watch_signals(engine, err) ||
        !state_open(setup->home, STATE_WRITE, &engine->state, err) ||
        !ownership_open(setup->home, &engine->lock_fd, err) || !watch_state_changes(engine, err))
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
    background_discard(engine);
    executors_release(&engine->executors);
    while (!TAILQ_EMPTY(&engine->runs))
        run_close(TAILQ_FIRST(&engine->runs));
    ENGINE_NOTIFY(engine, close);
    for (size_t i = 0; i < engine->dag_count; i++)
        shared_dag_release(&engine->dags[i]);
    scheduler_release(&engine->scheduler);
    state_release(&engine->state);
    loop_forget(&engine->loop, &engine->signals);
    loop_forget(&engine->loop, &engine->state_changes);
    loop_release(&engine->loop);
    file_release(&engine->lock_fd);
    free(engine->dags);
    free(engine->observers);
    free(engine);
    *released = NULL;
}
