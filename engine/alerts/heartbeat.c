#include "base/document.h"
#include "base/log.h"
#include "engine/alerts/observers.h"
#include "engine/run/background/background_action.h"
#include "engine/run/background/dag_timer.h"

enum { SHORTEST_INTERVAL_MS = SECOND_MS, BEAT_TIMEOUT_MS = 15 * SECOND_MS };

/* A long outage is logged once. */
static void on_beat_done(void *context, const AttemptResult *result)
{
    DagTimer *timer = context;
    int64_t now_ms = clock_now_ms();
    bool has_failed = result->outcome != OUTCOME_SUCCESS;

    if (has_failed && !timer->has_failed)
        log_warning("%s: the heartbeat failed: %s", timer->dag, result->error.message);
    timer->has_failed = has_failed;
    timer->is_busy = false;

    /* Slow beats, back to back, would keep `run` from ever ending. */
    timer->due_ms = MAX(timer->due_ms, now_ms + SHORTEST_INTERVAL_MS);
}

static void beat(DagTimer *timer, const Dag *dag, int64_t now_ms)
{
    const char *url = dag->parsed.heartbeat;

    if (!url)
        return;

    SCOPED(document_release) json_t *arguments = json_pack("{s{ss}}", "destination", "to", url);

    timer->due_ms = now_ms + dag->parsed.heartbeat_every_ms;
    timer->is_busy = true;
    background_start(timer->engine, &(Action){.name = "alert", .dag = dag, .arguments = arguments},
                     BEAT_TIMEOUT_MS, on_beat_done, timer);
}

static void act(void *timers, int64_t now_ms)
{
    dag_timers_fire(timers, beat, now_ms);
}

const Observer heartbeat_observer = {
    .open = dag_timers_open,
    .close = dag_timers_close,
    .dag_loaded = dag_timers_on_dag_loaded,
    .act = act,
    .wake_ms = dag_timers_wake_ms,
};
