/* Each destination is sent one alert at a time, oldest first, and none waits for another. */
#include <stdlib.h>

#include "base/crash_point.h"
#include "base/document.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/alerts/observers.h"
#include "engine/alerts/raise.h"
#include "engine/run/background/background_action.h"
#include "engine/state/outbox.h"
#include "engine/state/ownership.h"

enum { DELIVERY_TIMEOUT_MS = 30 * SECOND_MS };
enum { FIRST_DELAY_MS = 2 * SECOND_MS, MOST_DOUBLINGS = 8 };

/* An engine locks an alert that it is sending as it locks a run, far beyond the last of those. */
static const int64_t first_lock = (int64_t)1 << 40;

typedef struct Delivery {
    struct Courier *courier;
    Letter letter;
    Arena arena;
    LIST_ENTRY(Delivery) siblings;
} Delivery;

/* A DAG's latest version. It is kept when its file is removed, since its open runs go on. */
typedef struct Sender {
    SharedDag *latest;
    LIST_ENTRY(Sender) siblings;
} Sender;

typedef struct Courier {
    Engine *engine;
    bool has_news;
    int64_t again_ms;
    LIST_HEAD(, Delivery) deliveries;
    LIST_HEAD(, Sender) senders;
} Courier;

static void *open_courier(Engine *engine)
{
    Courier *self = memory_new(1, sizeof *self);

    *self = (Courier){.engine = engine, .again_ms = NEVER_MS};
    return self;
}

static void end_delivery(Delivery *delivery)
{
    ownership_give_up(delivery->courier->engine->lock_fd, first_lock + delivery->letter.id);
    LIST_REMOVE(delivery, siblings);
    arena_release(&delivery->arena);
    free(delivery);
}

static void close_courier(void *context)
{
    Courier *self = context;

    for (Delivery *delivery = LIST_FIRST(&self->deliveries), *next; delivery; delivery = next) {
        next = LIST_NEXT(delivery, siblings);
        end_delivery(delivery);
    }
    for (Sender *sender = LIST_FIRST(&self->senders), *next; sender; sender = next) {
        next = LIST_NEXT(sender, siblings);
        shared_dag_release(&sender->latest);
        free(sender);
    }
    free(self);
}

static void hear_ring(void *context)
{
    ((Courier *)context)->has_news = true;
}

static Sender *find_sender(const Courier *self, const char *dag)
{
    Sender *sender;

    LIST_FOREACH (sender, &self->senders, siblings) {
        if (text_equal(sender->latest->dag->name, dag))
            return sender;
    }
    return NULL;
}

/* A restart or an edit may be what has mended the destination. */
static void hear_dag(void *context, const Dag *dag)
{
    Courier *self = context;
    Sender *sender = find_sender(self, dag->name);

    if (!sender) {
        sender = memory_new(1, sizeof *sender);
        LIST_INSERT_HEAD(&self->senders, sender, siblings);
    }
    shared_dag_release(&sender->latest);
    sender->latest = shared_dag_use(engine_find_dag(self->engine, dag->name));
    outbox_hasten(self->engine->state, dag->name);
    self->has_news = true;
}

static void hear_delivery(void *context, const AttemptResult *result)
{
    Delivery *delivery = context;
    const Letter *letter = &delivery->letter;
    State *state = delivery->courier->engine->state;
    const char *warning = json_string_value(json_array_get(result->warnings, 0));

    if (warning)
        log_warning("%s: destination %zu: %s", letter->dag, letter->position + 1, warning);
    if (result->outcome == OUTCOME_SUCCESS) {
        crash_point("alert.after_delivery");
        outbox_delivered(state, letter->id);
    } else {
        int64_t delay_ms = (int64_t)FIRST_DELAY_MS << MIN(letter->tries, MOST_DOUBLINGS);

        log_warning("%s: an alert to destination %zu is kept for later: %s", letter->dag,
                    letter->position + 1, result->error.message);
        outbox_postpone(state, letter, &result->error, clock_now_ms() + delay_ms);
    }
    delivery->courier->has_news = true;
    end_delivery(delivery);
}

static bool is_in_use(const Courier *self, const Letter *letter)
{
    const Delivery *delivery;

    LIST_FOREACH (delivery, &self->deliveries, siblings) {
        if (text_equal(delivery->letter.dag, letter->dag) &&
            text_equal(delivery->letter.destination, letter->destination))
            return true;
    }
    return false;
}

/* If the file no longer has it, whatever has taken its place is its correction, unless that is
 * only a neighbour that has moved up. */
static json_t *destination_of(State *state, const Dag *dag, const Letter *letter, const char *event)
{
    SCOPED(arena_release) Arena arena = {0};
    const json_t *destinations = document_get(dag->settings, "alerts");
    size_t position;
    json_t *destination;

    json_array_foreach (destinations, position, destination) {
        if (text_equal(alert_destination_key(&arena, dag, destination), letter->destination))
            return destination;
    }
    destination = json_array_get(destinations, letter->position);
    if (!destination || !alert_is_wanted(destination, event) ||
        outbox_has_copy(state, letter->id, alert_destination_key(&arena, dag, destination)))
        return NULL;
    return destination;
}

static Delivery *begin_delivery(Courier *self, const Letter *letter)
{
    Delivery *delivery = memory_new(1, sizeof *delivery);

    *delivery = (Delivery){.courier = self, .letter = *letter};
    delivery->letter.dag = arena_copy(&delivery->arena, letter->dag);
    delivery->letter.destination = arena_copy(&delivery->arena, letter->destination);
    LIST_INSERT_HEAD(&self->deliveries, delivery, siblings);
    return delivery;
}

static void deliver(Courier *self, const Dag *dag, const Letter *letter, int64_t now_ms)
{
    Engine *engine = self->engine;

    /* In a transaction, since an engine gives up the lock just before it commits the delivery. */
    state_begin(engine->state);

    SCOPED(document_release) json_t *message = outbox_message(engine->state, letter->id);
    json_t *destination =
        destination_of(engine->state, dag, letter, document_text(message, "event", ""));

    if (!message || !destination) {
        if (message) {
            log_warning("%s: an alert is dropped, since its destination has been removed: %s",
                        dag->name, document_text(message, "title", ""));
            outbox_drop(engine->state, letter->id);
        }
        self->has_news = true;
    } else if (!ownership_take(engine->lock_fd, first_lock + letter->id)) {
        self->again_ms = MIN(self->again_ms, now_ms + FIRST_DELAY_MS);
    } else {
        json_object_set_new(message, "id", json_integer(letter->id));

        SCOPED(document_release)
        json_t *arguments = json_pack("{sO sO}", "destination", destination, "message", message);

        chore_start(engine, &(Errand){.action = "alert", .dag = dag, .arguments = arguments},
                    DELIVERY_TIMEOUT_MS, hear_delivery, begin_delivery(self, letter));
    }
}

static void act(void *context, int64_t now_ms)
{
    Courier *self = context;
    Engine *engine = self->engine;

    if (!self->has_news && now_ms < self->again_ms)
        return;

    SCOPED(arena_release) Arena arena = {0};
    Letter *letters = NULL;
    size_t count = outbox_due(engine->state, &arena, now_ms, &letters);

    self->has_news = false;
    self->again_ms = outbox_next_ms(engine->state, now_ms);
    for (size_t i = 0; i < count; i++) {
        const Sender *sender = find_sender(self, letters[i].dag);

        if (sender && !is_in_use(self, &letters[i]))
            deliver(self, sender->latest->dag, &letters[i], now_ms);
    }
}

/* What is postponed does not count: `run` leaves that to the next engine. */
static bool has_news(void *context)
{
    const Courier *self = context;

    return self->has_news || self->engine->was_rung;
}

static int64_t wake_ms(void *context)
{
    return has_news(context) ? 0 : ((const Courier *)context)->again_ms;
}

const Observer courier = {
    .open = open_courier,
    .close = close_courier,
    .dag_loaded = hear_dag,
    .rung = hear_ring,
    .act = act,
    .wake_ms = wake_ms,
    .is_busy = has_news,
};
