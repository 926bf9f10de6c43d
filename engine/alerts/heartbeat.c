#include "base/document.h"
#include "base/log.h"
#include "engine/alerts/observers.h"
#include "engine/run/background/background_action.h"
#include "engine/run/background/dag_timer.h"

enum { DEFAULT_INTERVAL_MS = MINUTE_MS, SHORTEST_INTERVAL_MS = SECOND_MS };
enum { BEAT_TIMEOUT_MS = 15 * SECOND_MS };

/* The round's note says that the last beat failed, so that a long outage is logged once. */
static void hear_beat(void *context, const AttemptResult *result)
{
    Round *round = context;
    int64_t now_ms = clock_now_ms();
    bool has_failed = result->outcome != OUTCOME_SUCCESS;

    if (has_failed && !round->note)
        log_warning("%s: the heartbeat does not arrive: %s", round->dag, result->error.message);
    round->note = has_failed;
    round->is_under_way = false;

    /* Slow beats, one upon another, would keep `run` from ever ending. */
    round->due_ms = MAX(round->due_ms, now_ms + SHORTEST_INTERVAL_MS);
}

static void beat(Round *round, const Dag *dag, int64_t now_ms)
{
    const char *url = document_text(dag->settings, "heartbeat", NULL);

    if (!url)
        return;

    SCOPED(document_release) json_t *arguments = json_pack("{s{ss}}", "destination", "to", url);

    round->due_ms =
        now_ms + document_duration_ms(dag->settings, "heartbeat_every", DEFAULT_INTERVAL_MS);
    round->is_under_way = true;
    chore_start(round->engine, &(Errand){.action = "alert", .dag = dag, .arguments = arguments},
                BEAT_TIMEOUT_MS, hear_beat, round);
}

static void act(void *rounds, int64_t now_ms)
{
    rounds_make(rounds, beat, now_ms);
}

const Observer heartbeat = {
    .open = rounds_open,
    .close = rounds_close,
    .dag_loaded = rounds_hear_dag,
    .act = act,
    .wake_ms = rounds_wake_ms,
};
