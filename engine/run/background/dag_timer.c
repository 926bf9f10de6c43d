#include "engine/run/background/dag_timer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

void *rounds_open(Engine *engine)
{
    Rounds *rounds = memory_new(1, sizeof *rounds);

    rounds->engine = engine;
    return rounds;
}

void rounds_close(void *rounds)
{
    for (Round *round = LIST_FIRST(&((Rounds *)rounds)->all), *next; round; round = next) {
        next = LIST_NEXT(round, siblings);
        json_decref(round->subjects);
        free(round->dag);
        free(round);
    }
    free(rounds);
}

void rounds_call_for(Rounds *rounds, const char *dag, int64_t due_ms)
{
    Round *round;

    LIST_FOREACH (round, &rounds->all, siblings) {
        if (text_equal(round->dag, dag)) {
            round->due_ms = MIN(round->due_ms, due_ms);
            return;
        }
    }
    round = memory_new(1, sizeof *round);
    *round = (Round){.engine = rounds->engine, .dag = memory_printf("%s", dag), .due_ms = due_ms};
    LIST_INSERT_HEAD(&rounds->all, round, siblings);
}

void rounds_hear_dag(void *rounds, const Dag *dag)
{
    rounds_call_for(rounds, dag->name, 0);
}

static int64_t due_ms_of(const Round *round)
{
    return round->is_under_way || round->engine->mood != ENGINE_WORKING ? NEVER_MS : round->due_ms;
}

void rounds_make(Rounds *rounds, Visitor *visit, int64_t now_ms)
{
    Round *round;

    LIST_FOREACH (round, &rounds->all, siblings) {
        if (now_ms < due_ms_of(round))
            continue;

        const SharedDag *current = engine_find_dag(rounds->engine, round->dag);

        round->due_ms = NEVER_MS;
        if (current)
            visit(round, current->dag, now_ms);
    }
}

int64_t rounds_wake_ms(void *rounds)
{
    int64_t wake_ms = NEVER_MS;
    const Round *round;

    LIST_FOREACH (round, &((Rounds *)rounds)->all, siblings)
        wake_ms = MIN(wake_ms, due_ms_of(round));
    return wake_ms;
}
