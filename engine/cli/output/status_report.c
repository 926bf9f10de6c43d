#include "engine/cli/output/status_report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/document.h"
#include "base/text.h"
#include "base/zone.h"

enum { MOST_NAMES_SHOWN = 8, MOST_LINES_SHOWN = 20 };

typedef enum { STYLE_BOLD = 1, STYLE_RED = 31, STYLE_GREEN = 32, STYLE_YELLOW = 33 } Style;

static void print_styled(Style style, const char *text)
{
    if (isatty(STDOUT_FILENO) && !getenv("NO_COLOR"))
        printf("\033[1;%dm%s\033[0m", style, text);
    else
        fputs(text, stdout);
}

/* Errors quote the source's data, which must not be able to steer the terminal. */
static void print_indented(const char *text)
{
    fputs("    ", stdout);
    for (; *text; text++) {
        if (*text == '\n')
            fputs(text[1] ? "\n    " : "", stdout);
        else
            putchar((unsigned char)*text < ' ' && *text != '\t' ? '?' : *text);
    }
    putchar('\n');
}

static void print_section(Style style, const char *title)
{
    putchar('\n');
    print_styled(style, title);
}

static bool member_is(const json_t *document, const char *path, const char *text)
{
    return text_equal(document_text(document, path, NULL), text);
}

/* The time of day if it is near, with the date if that could be misread. */
static Label time_label(const json_t *owner, int64_t instant_ms)
{
    const char *zone = document_text(owner, "timezone", "UTC");
    Label label = zone_time_of_day(zone, instant_ms);

    if (llabs(instant_ms - clock_now_ms()) >= DAY_MS / 2)
        snprintf(label.text, sizeof label.text, "%s %s",
                 date_label(zone_local_time(zone, instant_ms).date).text,
                 zone_time_of_day(zone, instant_ms).text);
    return label;
}

static void print_time(const json_t *owner, const char *words, const char *path)
{
    int64_t instant_ms = document_integer(owner, path, 0);

    if (instant_ms)
        printf("%s%s", words, time_label(owner, instant_ms).text);
}

static void print_tally(const json_t *counts, const char *noun, const char *achieved)
{
    int64_t total = 0;
    const char *state;
    json_t *count;

    json_object_foreach ((json_t *)counts, state, count)
        total += json_integer_value(count);
    printf("%" PRId64 " of %" PRId64 " %s%s %s", document_integer(counts, "success", 0), total,
           noun, text_plural(total), achieved);
    json_object_foreach ((json_t *)counts, state, count) {
        if (json_integer_value(count) > 0 && !text_equal(state, "success"))
            printf(", %lld %s", json_integer_value(count), state);
    }
}

static bool has_tables(const json_t *run)
{
    const char *state;
    json_t *count;

    json_object_foreach (document_get(run, "table_counts"), state, count) {
        if (json_integer_value(count) > 0)
            return true;
    }
    return false;
}

static void print_verdict(const json_t *run)
{
    const char *state = document_text(run, "state", "");

    if (member_is(run, "verdict", "complete")) {
        print_styled(STYLE_GREEN, "complete");
    } else if (member_is(run, "verdict", "incomplete")) {
        print_styled(STYLE_RED, text_equal(state, "success") ? "rolled back" : state);
    } else {
        printf("%s, ", state);
        if (member_is(run, "verdict", "on_track"))
            print_styled(STYLE_GREEN, "on track");
        else if (member_is(run, "verdict", "at_risk"))
            print_styled(STYLE_YELLOW, "at risk");
        else
            print_styled(STYLE_RED, "late");
    }
}

static void print_heading(const json_t *run)
{
    print_styled(STYLE_BOLD, document_text(run, "dag", ""));
    printf(" %s: ", document_text(run, "run", ""));
    print_verdict(run);
    fputs("\n  ", stdout);
    if (has_tables(run))
        print_tally(document_get(run, "table_counts"), "table", "published");
    else
        print_tally(document_get(run, "task_counts"), "task", "done");
    print_time(run, "\n  started ", "started_ms");
    print_time(run, ", finished ", "finished_ms");
    print_time(run, ", forecast ", "forecast_ms");
    print_time(run, ", deadline ", "deadline_ms");
    printf(" (%s)\n", document_text(run, "timezone", ""));
    if (member_is(run, "engine", "dead"))
        print_styled(STYLE_RED, "  The engine is dead: this run has stopped.\n");
}

static void print_service(const json_t *document)
{
    if (member_is(document, "service", "dead"))
        print_styled(STYLE_RED,
                     "The service is dead: nothing starts until `nightjar serve` does.\n");
}

static void print_command(const Invocation *call, const char *command)
{
    SCOPED(buffer_release) Buffer line = {0};

    buffer_add_text(&line, command);
    if (call->home_is_given) {
        buffer_add_text(&line, " --home ");
        buffer_add_shell_word(&line, call->home);
    }
    print_indented(buffer_text(&line));
}

static void print_notices(const Invocation *call, const json_t *run)
{
    int64_t alerts = document_integer(run, "undelivered_alerts", 0);

    print_service(run);
    if (document_flag(run, "paused", false))
        print_styled(STYLE_YELLOW, "The DAG is paused: no task starts until `nightjar resume`.\n");
    if (alerts > 0)
        printf("%" PRId64 " alert%s could not be delivered yet.\n", alerts, text_plural(alerts));
    if (document_text(run, "resume", NULL)) {
        print_section(STYLE_BOLD, "To resume:\n");
        print_command(call, document_text(run, "resume", ""));
    }
    if (document_text(run, "file_error", NULL)) {
        print_section(STYLE_RED, "The DAG file has errors; its last good version is in use:\n");
        print_indented(document_text(run, "file_error", ""));
    }
}

static void print_failure(const Invocation *call, const json_t *failure)
{
    const json_t *tasks = document_get(failure, "tasks");
    size_t count = json_array_size(tasks);

    print_section(STYLE_RED, "Failed:");
    for (size_t i = 0; i < MIN(count, MOST_NAMES_SHOWN); i++)
        printf("%s %s", i ? "," : "", json_string_value(json_array_get(tasks, i)));
    if (count > MOST_NAMES_SHOWN)
        printf(" and %zu more", count - MOST_NAMES_SHOWN);
    putchar('\n');
    print_indented(document_text(failure, "error", "no cause was recorded"));
    if (document_text(failure, "owner", NULL))
        printf("    owner: %s\n", document_text(failure, "owner", ""));
    if (document_text(failure, "runbook", NULL))
        printf("    runbook: %s\n", document_text(failure, "runbook", ""));
    print_command(call, document_text(failure, "retry", ""));
}

static void print_progress(const json_t *task)
{
    int64_t rows = document_integer(task, "progress.rows", 0);
    int64_t bytes = document_integer(task, "progress.bytes", 0);
    int64_t total = document_integer(task, "progress.total_bytes", 0);

    printf(" for %s",
           units_duration(clock_now_ms() - document_integer(task, "started_ms", 0)).text);
    if (rows > 0)
        printf(", %s rows", units_count(rows).text);
    if (bytes > 0)
        printf(", %s", units_size(bytes).text);
    if (bytes > 0 && total > 0)
        printf(" of %s", units_size(total).text);
}

static void print_open_task(const json_t *run, const json_t *task)
{
    bool is_retrying = member_is(task, "state", "retrying");
    const char *why = document_text(task, is_retrying ? "error" : "reason", NULL);

    printf("  %s", document_text(task, "id", ""));
    if (member_is(task, "state", "running") && member_is(run, "engine", "alive"))
        print_progress(task);
    if (is_retrying)
        printf(" at %s", time_label(run, document_integer(task, "not_before_ms", 0)).text);
    putchar('\n');
    if (why)
        print_indented(why);
}

/* A task that is only looking for its file again has not stopped waiting. */
static const char *shown_state(const json_t *task)
{
    bool is_polling =
        member_is(task, "state", "pending") ||
        (member_is(task, "state", "running") && !document_integer(task, "progress.bytes", 0));

    if (document_flag(task, "progress.waits_for_lock", false))
        return "waiting";
    return is_polling && document_text(task, "reason", NULL) ? "waiting"
                                                             : document_text(task, "state", "");
}

static void print_tasks_in(const json_t *run, const char *state, Style style, const char *title)
{
    size_t count = 0;
    size_t position;
    json_t *task;

    json_array_foreach (document_get(run, "tasks"), position, task) {
        if (!text_equal(shown_state(task), state))
            continue;
        if (count++ == 0)
            print_section(style, title);
        if (count <= MOST_LINES_SHOWN)
            print_open_task(run, task);
    }
    if (count > MOST_LINES_SHOWN)
        printf("  and %zu more\n", count - MOST_LINES_SHOWN);
}

static void print_count(const json_t *table, const char *name)
{
    const json_t *count = document_get(table, name);

    printf(" %13s", json_is_integer(count) ? units_count(json_integer_value(count)).text : "-");
}

static void print_tables(const json_t *tables)
{
    int width = (int)strlen("TABLE");
    size_t position;
    json_t *table;

    json_array_foreach (tables, position, table)
        width = MAX(width, (int)strlen(document_text(table, "name", "")));
    printf("%-*s  %-11s %13s %13s %13s  %s\n", width, "TABLE", "STATE", "ROWS", "USUAL", "REJECTED",
           "ANALYSTS SEE");
    json_array_foreach (tables, position, table) {
        size_t index;
        json_t *warning;

        printf("%-*s  %-11s", width, document_text(table, "name", ""),
               member_is(table, "state", "success") ? "published"
                                                    : document_text(table, "state", ""));
        print_count(table, "source_rows");
        print_count(table, "usual_rows");
        print_count(table, "rejected_rows");
        printf("  %s\n",
               document_text(table, "visible_run",
                             document_flag(table, "rolled_back", false) ? "rolled back" : "-"));
        json_array_foreach (document_get(table, "warnings"), index, warning) {
            SCOPED(buffer_release) Buffer line = {0};

            buffer_printf(&line, "warning: %s", json_string_value(warning));
            print_indented(buffer_text(&line));
        }
    }
    putchar('\n');
}

void status_print_run(const Invocation *call, const json_t *run)
{
    size_t position;
    json_t *failure;

    if (has_tables(run))
        print_tables(document_get(run, "tables"));
    print_heading(run);
    print_tasks_in(run, "running", STYLE_BOLD,
                   member_is(run, "engine", "alive") ? "Running:\n" : "Last seen running:\n");
    print_tasks_in(run, "waiting", STYLE_YELLOW, "Waiting:\n");
    print_tasks_in(run, "retrying", STYLE_YELLOW, "Retrying:\n");
    json_array_foreach (document_get(run, "failures"), position, failure)
        print_failure(call, failure);
    print_notices(call, run);
}

static void print_dag(const json_t *dag)
{
    if (json_is_object(document_get(dag, "latest"))) {
        print_heading(document_get(dag, "latest"));
    } else {
        print_styled(STYLE_BOLD, document_text(dag, "name", ""));
        puts(": has not run yet");
    }
    if (document_flag(dag, "paused", false))
        print_styled(STYLE_YELLOW, "  paused\n");
    else if (document_integer(dag, "next_start_ms", 0))
        printf("  next start %s\n",
               time_label(dag, document_integer(dag, "next_start_ms", 0)).text);
}

void status_print_overview(const json_t *overview)
{
    size_t position;
    json_t *item;

    print_service(overview);
    if (json_array_size(document_get(overview, "dags")) == 0)
        puts("Nothing has run yet. Start a night with `nightjar run FILE`.");
    json_array_foreach (document_get(overview, "dags"), position, item) {
        if (position > 0)
            putchar('\n');
        print_dag(item);
    }
    json_array_foreach (document_get(overview, "broken_files"), position, item) {
        print_section(STYLE_RED, "Errors in ");
        printf("%s:\n", document_text(item, "file", ""));
        print_indented(document_text(item, "error", ""));
    }
}
