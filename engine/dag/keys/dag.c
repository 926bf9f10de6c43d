/* The top level of a DAG file. */
#include "base/cron.h"
#include "base/zone.h"
#include "engine/dag/keys/keys.h"

enum { MAX_SLOTS = 1000000 };

static bool check_schedule(const char *text, Error *err)
{
    Cron cron;

    return cron_parse(text, &cron, err);
}

static bool check_zone(const char *text, Error *err)
{
    return zone_exists(text) ||
           error_set(err, ERROR_CONFIG,
                     "the system's tzdata has no zone '%s'; write a name such as Europe/London",
                     text);
}

static const Key window_keys[] = {
    {"from", &a_time_of_day, .help = "When the window opens, in the DAG's time zone."},
    {"to", &a_time_of_day, .help = "When it closes; it may cross midnight."},
    {"rate", &a_rate, .help = "The budget within the window; 0 pauses the link."},
    {0},
};

static const Key link_keys[] = {
    {"rate", &a_rate, .help = "The budget outside every window."},
    {"windows", LIST_OF(BLOCK(window_keys)), .help = "Times of day with another budget."},
    {0},
};

static const Key alert_keys[] = {
    {"to", &a_variable_text, .help = "A webhook's URL, an smtp:// URL, or a command."},
    {"when", LIST_OF(ONE_OF("failed", "late", "at_risk", "recovered", "done")),
     .help = "The events to report; by default all but done."},
    {"ca_file", &a_text,
     .help = "The certificate of the private authority that signed the server's."},
    {0},
};

static const Key retention_keys[] = {
    {"runs", &a_duration, .help = "How long a night's history is kept."},
    {"logs", &a_duration, .help = "How long the logs of attempts are kept."},
    {"spool", &a_duration, .help = "How long a published load's parts stay in the spool."},
    {"landing", &a_duration, .help = "How long they stay in the landing store."},
    {"staging", &a_duration, .help = "How long an abandoned load stays in staging and in landing."},
    {0},
};

static const Shape tables = {.kind = SHAPE_NAMED, .item = &table_block, .check = check_task_name};
static const Shape tasks = {.kind = SHAPE_NAMED, .item = &task_block, .check = check_task_name};

static const Key dag_keys[] = {
    {"name", CHECKED_BY(check_dag_name), .help = "The DAG's name; by default the file's stem."},
    {"description", &any_text, .help = "For people who read the file."},
    {"include", LIST_OF(&a_text), .help = "Files that this one is laid over, from its own folder."},
    {"schedule", CHECKED_BY(check_schedule),
     .help = "When runs start: five cron fields, or @daily."},
    {"timezone", CHECKED_BY(check_zone),
     .help = "The zone of every time in the file; UTC by default."},
    {"deadline", &a_time_of_day, .help = "When a run must be complete."},
    {"catchup", ONE_OF("latest", "all", "none"),
     .help = "Which missed nights run after an outage."},
    {"overlap", ONE_OF("wait", "allow"),
     .help = "Whether a night may start while the last still runs."},
    {"jobs", INTEGER(1, MAX_SLOTS), .help = "How many tasks may run at once."},
    {"min_free", &a_size, .help = "Extracts are held back while the spool's disk has less free."},
    {"retention", BLOCK(retention_keys), .help = "How long things are kept."},
    {"owner", &a_text, .help = "Whom alerts and the status page name."},
    {"runbook", &a_text, .help = "Where to read what to do about a failure."},
    {"alerts", LIST_OF(BLOCK(alert_keys)), .help = "Where to report, and what."},
    {"heartbeat", &a_secret,
     .help = "A URL to call regularly, so that a monitor notices a dead host."},
    {"heartbeat_every", &a_duration, .help = "How often it is called; every minute by default."},
    {"executor", &executor_block, .help = "Where attempts run."},
    {"connections", NAMED(&connection_block),
     .help = "Sources, landing stores and warehouses, by name."},
    {"pools", NAMED(INTEGER(1, MAX_SLOTS)), .help = "How many tasks of each pool may run at once."},
    {"links", NAMED(BLOCK(link_keys)), .help = "Bandwidth budgets, by name."},
    {"defaults", &table_block, .help = "Settings that lie under every table."},
    {"templates", NAMED(&table_block),
     .help = "Settings that lie under the tables that `use` them."},
    {"tables", &tables, .help = "The tables to load, by name."},
    {"tasks", &tasks, .help = "Commands and SQL to run, by name."},
    {0},
};

const Shape dag_block = {.kind = SHAPE_BLOCK, .keys = dag_keys};
