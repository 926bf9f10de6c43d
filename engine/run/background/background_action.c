#include "engine/run/background/background_action.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "engine/process/child.h"
#include "engine/state/home.h"

typedef struct Chore {
    Engine *engine;
    Process process;
    Launch launch;
    bool is_prepared;
    Error problem; /* Unless it is prepared. */
    bool is_launched;
    int64_t timeout_at_ms;
    ChoreListener *done;
    void *context;
    Arena arena;
    TAILQ_ENTRY(Chore) siblings;
} Chore;

static void remove_chore(Chore *chore)
{
    TAILQ_REMOVE(&chore->engine->chores, chore, siblings);
    if (chore->is_prepared)
        path_remove(chore->process.folder, &(Error){0});
    arena_release(&chore->arena);
    free(chore);
}

static void finish(Chore *chore, const AttemptResult *result)
{
    chore->engine->must_hurry = true;
    chore->done(chore->context, result);
    remove_chore(chore);
}

static void hear_end(void *owner, Ending ending, const char *how)
{
    SCOPED(attempt_result_release) AttemptResult result = {0};
    Chore *chore = owner;

    (void)ending;
    errand_collect(chore->process.folder, chore->timeout_at_ms == NEVER_MS ? "timed out" : how,
                   &result);
    finish(chore, &result);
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

void chore_start(Engine *engine, const Errand *errand, int64_t timeout_ms, ChoreListener *done,
                 void *context)
{
    Chore *chore = memory_new(1, sizeof(Chore));
    Arena *arena = &chore->arena;
    Process *process = &chore->process;

    *chore = (Chore){
        .engine = engine,
        .process = {.ended = hear_end, .owner = chore},
        .timeout_at_ms = clock_now_ms() + timeout_ms,
        .done = done,
        .context = context,
    };
    TAILQ_INSERT_TAIL(&engine->chores, chore, siblings);
    engine->must_hurry = true;
    chore->is_prepared = errand_prepare(arena, engine->home, home_errands(arena, engine->home),
                                        errand, &process->folder, &chore->problem);
    if (!chore->is_prepared)
        return;
    process->log = path_resolve(arena, process->folder, "log");
    process->executor = executors_get(&engine->executors, local_executor.name);
    chore->launch.command = child_task_command(arena, process->folder);
    chore->launch.variables = copy_variables(arena, errand->dag->secrets);
}

static bool launch(Chore *chore)
{
    Process *process = &chore->process;

    chore->is_launched =
        chore->is_prepared &&
        local_executor.start(process->executor, process, &chore->launch, &chore->problem);
    return chore->is_launched;
}

static void fail(Chore *chore)
{
    SCOPED(attempt_result_release) AttemptResult result = attempt_result_new();

    result.outcome = OUTCOME_FAILED;
    result.error = chore->problem;
    finish(chore, &result);
}

int64_t chores_supervise(Engine *engine, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;

    for (Chore *chore = TAILQ_FIRST(&engine->chores), *next; chore; chore = next) {
        next = TAILQ_NEXT(chore, siblings);
        if (!chore->is_launched && !launch(chore)) {
            fail(chore);
            /* Its listener may have asked for another, which needs a commit first. */
            return now_ms;
        }
        if (now_ms >= chore->timeout_at_ms) {
            local_executor.stop(chore->process.executor, &chore->process, true);
            chore->timeout_at_ms = NEVER_MS;
        }
        wake_ms = MIN(wake_ms, chore->timeout_at_ms);
    }
    return wake_ms;
}

void chores_discard(Engine *engine)
{
    for (Chore *chore; (chore = TAILQ_FIRST(&engine->chores));) {
        if (chore->is_launched)
            local_executor.stop(chore->process.executor, &chore->process, true);
        remove_chore(chore);
    }
}
