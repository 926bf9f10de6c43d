#include "engine/run/background/background_action.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "engine/process/child.h"
#include "engine/state/home.h"

typedef struct BackgroundAction {
    Engine *engine;
    Process process;
    Launch launch;
    bool is_prepared;
    Error problem; /* Unless it is prepared. */
    bool is_launched;
    int64_t timeout_at_ms;
    BackgroundListener *done;
    void *context;
    Arena arena;
    TAILQ_ENTRY(BackgroundAction) siblings;
} BackgroundAction;

static void remove_action(BackgroundAction *background)
{
    TAILQ_REMOVE(&background->engine->background_actions, background, siblings);
    if (background->is_prepared)
        path_remove(background->process.folder, &(Error){0});
    arena_release(&background->arena);
    free(background);
}

static void finish(BackgroundAction *background, const AttemptResult *result)
{
    background->engine->must_not_sleep = true;
    background->done(background->context, result);
    remove_action(background);
}

static void on_process_end(void *owner, Ending ending, const char *how)
{
    SCOPED(attempt_result_release) AttemptResult result = {0};
    BackgroundAction *background = owner;

    (void)ending;
    action_collect(background->process.folder,
                   background->timeout_at_ms == NEVER_MS ? "timed out" : how, &result);
    finish(background, &result);
}

static const char *const *copy_variables(Arena *arena, const char *const *variables)
{
    size_t count = 0;

    while (variables && variables[count])
        count++;

    const char **copies = arena_new(arena, count + 1, sizeof(char *));

    for (size_t i = 0; i < count; i++)
        copies[i] = arena_copy(arena, variables[i]);
    return copies;
}

void background_start(Engine *engine, const Action *action, int64_t timeout_ms,
                      BackgroundListener *done, void *context)
{
    BackgroundAction *background = memory_new(1, sizeof(BackgroundAction));
    Arena *arena = &background->arena;
    Process *process = &background->process;

    *background = (BackgroundAction){
        .engine = engine,
        .process = {.ended = on_process_end, .owner = background},
        .timeout_at_ms = clock_now_ms() + timeout_ms,
        .done = done,
        .context = context,
    };
    TAILQ_INSERT_TAIL(&engine->background_actions, background, siblings);
    engine->must_not_sleep = true;
    background->is_prepared = action_prepare(arena, engine->home, home_actions(arena, engine->home),
                                             action, &process->folder, &background->problem);
    if (!background->is_prepared)
        return;
    process->log = path_resolve(arena, process->folder, "log");
    process->executor = executors_get(&engine->executors, local_executor.name);
    background->launch.command = child_task_command(arena, process->folder);
    background->launch.variables = copy_variables(arena, action->dag->secrets);
}

static bool launch(BackgroundAction *background)
{
    Process *process = &background->process;

    background->is_launched =
        background->is_prepared &&
        local_executor.start(process->executor, process, &background->launch, &background->problem);
    return background->is_launched;
}

static void fail(BackgroundAction *background)
{
    SCOPED(attempt_result_release) AttemptResult result = attempt_result_new();

    result.outcome = OUTCOME_FAILED;
    result.error = background->problem;
    finish(background, &result);
}

int64_t background_supervise(Engine *engine, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;

    for (BackgroundAction *background = TAILQ_FIRST(&engine->background_actions), *next; background;
         background = next) {
        next = TAILQ_NEXT(background, siblings);
        if (!background->is_launched && !launch(background)) {
            fail(background);
            /* Its listener may have asked for another, which needs a commit first. */
            return now_ms;
        }
        if (now_ms >= background->timeout_at_ms) {
            local_executor.stop(background->process.executor, &background->process, true);
            background->timeout_at_ms = NEVER_MS;
        }
        wake_ms = MIN(wake_ms, background->timeout_at_ms);
    }
    return wake_ms;
}

void background_discard(Engine *engine)
{
    for (BackgroundAction *background; (background = TAILQ_FIRST(&engine->background_actions));) {
        if (background->is_launched)
            local_executor.stop(background->process.executor, &background->process, true);
        remove_action(background);
    }
}
