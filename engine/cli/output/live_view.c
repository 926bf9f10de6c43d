#include "engine/cli/output/live_view.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "engine/run/core/attempt.h"

#define ERASE_BELOW "\r\033[J"
#define CURSOR_UP "\033[%dA"

/* Long lines are cut by the terminal, since wrapped ones would spoil the count of rows. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

enum { BAR_WIDTH = 20, MOST_ATTEMPTS_SHOWN = 12, OTHER_LINES = 4 };

/* Before this, a rate says more about starting up than about the work. */
enum { WARM_UP_MS = 700 };

static void add_count(Buffer *view, const Run *run, TaskState state)
{
    size_t count = night_count(run->night, state);

    if (count > 0)
        buffer_printf(view, ", %s %s", units_count((int64_t)count).text, task_state_name(state));
}

static size_t count_published(const Run *run)
{
    size_t count = 0;

    for (size_t i = 0; i < run->dag->table_count; i++)
        count += run->tasks[run_step(&run->dag->tables[i], STEP_PUBLISH)].state == TASK_SUCCESS;
    return count;
}

static void add_heading(Buffer *view, const Run *run)
{
    const Dag *dag = run->dag;
    size_t settled = 0;

    for (TaskState state = 0; (int)state < TASK_STATE_COUNT; state++)
        settled += task_state_is_final(state) ? night_count(run->night, state) : 0;
    buffer_printf(view, "%s %s [", dag->name, run->record.start.id);
    for (size_t i = 1; i <= BAR_WIDTH; i++)
        buffer_add_char(view, i * dag->task_count <= settled * BAR_WIDTH ? '#' : '.');
    if (dag->table_count > 0)
        buffer_printf(view, "] %zu/%zu tables", count_published(run), dag->table_count);
    else
        buffer_printf(view, "] %zu/%zu tasks", settled, dag->task_count);
    add_count(view, run, TASK_FAILED);
    add_count(view, run, TASK_RETRYING);
    add_count(view, run, TASK_WAITING);
    buffer_add_text(view, run->is_paused ? ", paused\n" : "\n");
}

static void add_attempt(Buffer *view, const Attempt *attempt, int name_width)
{
    AttemptProgress done = attempt_progress(attempt);
    int64_t elapsed_ms = clock_now_ms() - attempt->started_ms;
    int64_t working_ms = elapsed_ms - attempt->idle_ms;

    buffer_printf(view, "  %-*s %7s", name_width, attempt->key.task,
                  units_duration(elapsed_ms).text);
    if (done.rows > 0)
        buffer_printf(view, "  %s row%s", units_count(done.rows).text, text_plural(done.rows));
    if (*done.waiting) {
        buffer_add_text(view, "  waiting for a lock");
    } else if (attempt->has_no_bandwidth) {
        buffer_add_text(view, "  waiting for its link");
    } else if (done.bytes > 0 && working_ms >= WARM_UP_MS) {
        double per_ms = (double)done.bytes / (double)working_ms;

        buffer_printf(view, "  %s/s", units_size((int64_t)(per_ms * SECOND_MS)).text);
        if (done.total_bytes > done.bytes)
            buffer_printf(
                view, "  %d%%  %s left", (int)(done.bytes * 100 / done.total_bytes),
                units_duration((int64_t)((double)(done.total_bytes - done.bytes) / per_ms)).text);
    }
    buffer_add_char(view, '\n');
}

static int room_for_attempts(void)
{
    struct winsize terminal;

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) != 0 || terminal.ws_row == 0)
        return MOST_ATTEMPTS_SHOWN;
    return MAX(MIN(terminal.ws_row - OTHER_LINES, MOST_ATTEMPTS_SHOWN), 0);
}

static void add_attempts(Buffer *view, const Engine *engine)
{
    int room = room_for_attempts();
    int name_width = 0;
    int count = 0;
    const Attempt *attempt;

    TAILQ_FOREACH (attempt, &engine->attempts, siblings)
        name_width = MAX(name_width, (int)strlen(attempt->key.task));
    TAILQ_FOREACH (attempt, &engine->attempts, siblings) {
        if (++count <= room)
            add_attempt(view, attempt, name_width);
    }
    if (count > room)
        buffer_printf(view, "  and %d more\n", count - room);
}

void live_view_draw(const Engine *engine)
{
    SCOPED(buffer_release) Buffer view = {0};
    const Run *run = TAILQ_FIRST(&engine->runs);
    int lines = 0;

    if (!run || !run->is_active)
        return;
    add_heading(&view, run);
    add_attempts(&view, engine);
    for (size_t i = 0; i < view.size; i++)
        lines += view.bytes[i] == '\n';
    printf(WRAP_OFF "%s" WRAP_ON CURSOR_UP, buffer_text(&view), lines);
}

void live_view_erase(void)
{
    fputs(ERASE_BELOW, stdout);
}
