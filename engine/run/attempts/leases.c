#include "engine/run/attempts/leases.h"

#include "base/document.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/run/core/attempt.h"

/* Tasks report twice a second. */
enum { SAMPLE_MS = 500, SILENCE_MS = 1200 };

/* One that wants nothing is still left this part of the link, so that it can show a wish for more.
 */
enum { FLOOR_PER_MILLE = 4 };

enum { NO_GRANT = -1 };

static bool uses_links(const Attempt *attempt)
{
    return attempt->process.folder &&
           (attempt_task(attempt)->links[0] || attempt_task(attempt)->links[1]);
}

static int64_t least_grant(const Lease *lease)
{
    int64_t least = INT64_MAX;

    for (size_t i = 0; i < TASK_MAX_LINKS; i++) {
        if (lease->grants[i] != NO_GRANT)
            least = MIN(least, lease->grants[i]);
    }
    return least;
}

/* A task that has nothing new to say writes no report, and so wants nothing. */
static void sample(Attempt *attempt, int64_t now_ms)
{
    LinkDemand *demand = &attempt->lease.demand;
    int64_t reported_ms = attempt_last_output_ms(attempt);

    if (reported_ms <= demand->reported_ms) {
        if (now_ms - demand->reported_ms < SILENCE_MS)
            return;
        reported_ms = now_ms - SAMPLE_MS;
    }

    AttemptProgress report = attempt_progress(attempt);

    link_demand_update(demand, &report, reported_ms, least_grant(&attempt->lease));
}

/* The later steps mostly send statements; if one sends more, its next report says so. */
static void open_lease(Attempt *attempt, int64_t now_ms)
{
    const DagTask *task = attempt_task(attempt);
    bool moves_data = task->table && task->step <= STEP_TRANSFER;

    attempt->lease.demand = (LinkDemand){
        .bytes_per_second = moves_data ? UNLIMITED_DEMAND : 0,
        .reported_ms = now_ms,
        .report = attempt_progress(attempt),
    };
    for (size_t i = 0; i < TASK_MAX_LINKS; i++)
        attempt->lease.grants[i] = NO_GRANT;
}

/* Where the attempt keeps its grant on the link, or NULL if it does not use it. */
static int64_t *grant_on(Attempt *attempt, const char *link)
{
    const DagLink *const *links = attempt_task(attempt)->links;

    for (size_t i = 0; uses_links(attempt) && i < TASK_MAX_LINKS; i++) {
        if (links[i] && text_equal(links[i]->name, link))
            return &attempt->lease.grants[i];
    }
    return NULL;
}

static LinkClaim claim_of(const Attempt *attempt, int64_t budget)
{
    int64_t demand = attempt->process.is_queued ? 0 : attempt->lease.demand.bytes_per_second;

    return (LinkClaim){attempt_task(attempt)->priority,
                       MAX(demand, budget * FLOOR_PER_MILLE / 1000 + 1), 0};
}

static void share(Engine *engine, const char *link, int64_t budget)
{
    SCOPED(memory_release) LinkClaim *claims = NULL;
    size_t capacity = 0;
    size_t count = 0;
    Attempt *attempt;

    TAILQ_FOREACH (attempt, &engine->attempts, siblings) {
        if (!grant_on(attempt, link))
            continue;
        claims = memory_reserve(claims, &capacity, count + 1, sizeof(LinkClaim));
        claims[count++] = claim_of(attempt, budget);
    }
    link_share(budget, claims, count);
    count = 0;
    TAILQ_FOREACH (attempt, &engine->attempts, siblings) {
        int64_t *grant = grant_on(attempt, link);

        if (!grant)
            continue;
        attempt->lease.is_written &= *grant == claims[count].grant;
        *grant = claims[count++].grant;
    }
}

/* Shares each link that is in use once. Reiterations when the first of their budgets changes. */
static int64_t share_links(Engine *engine, int64_t now_ms)
{
    SCOPED(document_release) json_t *done = json_object();
    int64_t change_ms = NEVER_MS;
    Attempt *attempt;

    TAILQ_FOREACH (attempt, &engine->attempts, siblings) {
        for (size_t i = 0; uses_links(attempt) && i < TASK_MAX_LINKS; i++) {
            const DagLink *link = attempt_task(attempt)->links[i];

            if (!link || json_object_get(done, link->name))
                continue;

            LinkRate rate = scheduler_link_rate(engine->scheduler, link->name, now_ms);

            json_object_set(done, link->name, json_true());
            share(engine, link->name, rate.bytes_per_second);
            change_ms = MIN(change_ms, rate.until_ms);
        }
    }
    return change_ms;
}

/* A lease that cannot be written is tried again at the next iteration. */
static void write_lease(Attempt *attempt)
{
    const DagLink *const *links = attempt_task(attempt)->links;
    SCOPED(document_release) json_t *rates = json_object();
    SCOPED(memory_release)
    char *path = memory_printf("%s/" ATTEMPT_LEASE_FILE, attempt->process.folder);

    attempt->has_no_bandwidth = false;
    for (size_t i = 0; i < TASK_MAX_LINKS; i++) {
        if (!links[i])
            continue;

        int64_t grant = *grant_on(attempt, links[i]->name);

        json_object_set_new(rates, links[i]->name, json_integer(grant));
        attempt->has_no_bandwidth |= grant == 0;
    }
    attempt->lease.is_written = document_write(path, rates, WRITE_VISIBLE, &(Error){0});
}

int64_t leases_renew(Engine *engine, int64_t now_ms)
{
    bool is_time_to_sample = now_ms >= engine->lease_sample_ms;
    size_t users = 0;
    Attempt *attempt;

    TAILQ_FOREACH (attempt, &engine->attempts, siblings) {
        if (!uses_links(attempt))
            continue;
        users++;
        if (!attempt->lease.demand.reported_ms)
            open_lease(attempt, now_ms);
        else if (is_time_to_sample)
            sample(attempt, now_ms);
    }
    if (users == 0)
        return NEVER_MS;
    if (is_time_to_sample)
        engine->lease_sample_ms = now_ms + SAMPLE_MS;

    int64_t change_ms = share_links(engine, now_ms);

    TAILQ_FOREACH (attempt, &engine->attempts, siblings) {
        if (uses_links(attempt) && !attempt->lease.is_written)
            write_lease(attempt);
    }
    return MIN(change_ms, engine->lease_sample_ms);
}
