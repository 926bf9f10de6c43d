#include "engine/state/report/timeline/waits.h"

#include "base/clock.h"
#include "base/document.h"
#include "base/text.h"

enum { SHORTEST_WAIT_MS = SECOND_MS };

/* Joins the pieces of one task's waits, and lists them. */
typedef struct {
    const RunCourse *course;
    json_t *list;
    size_t task;
    Wait held; /* The latest, which the next piece may continue. */
} WaitList;

static bool is_brief(Wait wait)
{
    return wait.to_ms - wait.from_ms < SHORTEST_WAIT_MS;
}

static void list_held(WaitList *waits)
{
    Wait wait = waits->held;
    bool lasts = waits->course->is_live && wait.to_ms >= waits->course->until_ms;

    waits->held = (Wait){0};
    if (is_brief(wait))
        return;
    json_array_append_new(
        waits->list,
        json_pack("{ss sI so ss so}", "task", waits->course->dag->tasks[waits->task].id, "from_ms",
                  (json_int_t)wait.from_ms, "to_ms", lasts ? json_null() : json_integer(wait.to_ms),
                  "kind", wait_kind_name(wait.kind), "reason", document_new_text(wait.reason)));
}

/* A brief piece, such as the moment in which an engine looks at a wait afresh, does not end one. */
static void add_piece(WaitList *waits, Wait piece)
{
    Wait *held = &waits->held;

    if (piece.kind == WAIT_NONE)
        return;
    if (piece.kind == held->kind && text_equal(piece.reason, held->reason) &&
        piece.from_ms - held->to_ms < SHORTEST_WAIT_MS) {
        held->to_ms = piece.to_ms;
    } else if (!is_brief(piece) || is_brief(*held)) {
        list_held(waits);
        *held = piece;
    }
}

static int64_t last_reset_ms(const TaskCourse *task, int64_t by_ms)
{
    int64_t reset_ms = 0;

    for (size_t i = 0; i < task->wait_count && task->waits[i].from_ms <= by_ms; i++) {
        if (task->waits[i].kind == WAIT_RESET)
            reset_ms = task->waits[i].from_ms;
    }
    return reset_ms;
}

/* The gap that ends at `end_ms`, after that many of the task's attempts. */
static Gap gap_until(const RunCourse *course, size_t task, size_t attempts, int64_t end_ms)
{
    const TaskCourse *own = &course->tasks[task];
    int64_t ready_ms = course_ready_ms(course, task, end_ms, false);
    int64_t previous_end_ms = attempts > 0 ? own->attempts.items[attempts - 1].to_ms : 0;

    return (Gap){
        .task = task,
        .period = {MAX(ready_ms, previous_end_ms), end_ms},
        .group_ready_ms = course_ready_ms(course, task, end_ms, true),
        .wanted_ms = last_reset_ms(own, end_ms),
        .follows_attempt = attempts > 0,
    };
}

/* The gap since the task's last attempt, if it has been ready for another. Of one that has ended
 * meanwhile, as by a cancellation, only what was stored is certain. */
static bool find_last_gap(const RunCourse *course, size_t task, Gap *out)
{
    const TaskCourse *own = &course->tasks[task];
    TaskList after = course->dag->tasks[task].after;
    bool has_ended = task_state_is_final(own->state);

    if (own->state == TASK_RUNNING || own->state == TASK_SUCCESS)
        return false;
    *out = gap_until(course, task, own->attempts.count,
                     has_ended ? MIN(own->finished_ms, course->until_ms) : course->until_ms);
    if (has_ended)
        out->wanted_ms = NEVER_MS;
    for (size_t i = 0; i < after.count; i++) {
        if (task_state_passes(course->tasks[after.items[i]].state))
            continue;
        if (!course_is_group_edge(course, task, after.items[i]))
            return false;
        out->group_ready_ms = NEVER_MS;
    }
    return own->state != TASK_SKIPPED || out->group_ready_ms <= out->period.from_ms;
}

static void add_gap(WaitList *waits, const Evidence *evidence, const Gap *gap)
{
    for (int64_t at_ms = gap->period.from_ms; at_ms < gap->period.to_ms;) {
        Wait piece = cause_in_gap(evidence, gap, at_ms);

        add_piece(waits, piece);
        at_ms = piece.to_ms;
    }
    list_held(waits);
}

static void add_attempt(WaitList *waits, const Evidence *evidence, Period attempt)
{
    for (int64_t at_ms = attempt.from_ms; at_ms < attempt.to_ms;) {
        Wait piece = cause_in_attempt(evidence, waits->task, attempt, at_ms);

        add_piece(waits, piece);
        at_ms = piece.to_ms;
    }
    list_held(waits);
}

json_t *waits_list(const Evidence *evidence)
{
    const RunCourse *course = evidence->course;
    WaitList waits = {.course = course, .list = json_array()};
    Gap gap;

    for (; waits.task < course->dag->task_count; waits.task++) {
        Periods attempts = course->tasks[waits.task].attempts;

        for (size_t i = 0; i < attempts.count; i++) {
            gap = gap_until(course, waits.task, i, attempts.items[i].from_ms);
            add_gap(&waits, evidence, &gap);
            add_attempt(&waits, evidence, attempts.items[i]);
        }
        if (find_last_gap(course, waits.task, &gap))
            add_gap(&waits, evidence, &gap);
    }
    return waits.list;
}
