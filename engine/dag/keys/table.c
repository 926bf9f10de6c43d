/* An entry of `tables` or `templates`, and `defaults`. */
#include "nightjar/table.h"
#include "base/cron.h"
#include "engine/dag/keys/shape.h"
#include "nightjar/mode.h"

static bool check_column_type(const char *text, Error *err)
{
    ColumnType type;

    return column_type_parse(text, &type, err);
}

static bool check_days(const char *text, Error *err)
{
    uint64_t weekdays;

    return cron_parse_weekdays(text, &weekdays, err);
}

static const Key column_keys[] = {
    {"type", CHECKED_BY(check_column_type),
     "text, integer, decimal(p,s), float, boolean, date, timestamp, timestamptz or bytes."},
    {"format", &a_text, "How the file spells a date or a time, such as DD/MM/YYYY."},
    {"max_bytes", &a_size, "The largest value allowed."},
    {"overflow", ONE_OF("fail", "truncate"), "What becomes of a larger value."},
    {0},
};

static const Shape column = {.kind = SHAPE_BLOCK, .keys = column_keys, .shorthand = "type"};

static const Key changes_keys[] = {
    {"op", &a_text, "The column that tells inserts, updates and deletes apart."},
    {"order_by", &a_list_of_names, "The columns that give the log's order."},
    {"absent", &any_text, "The value that stands for an unchanged column."},
    {"old_key", &a_list_of_names, "The columns that hold the key before a change."},
    {"metadata", &a_list_of_names, "The feed's columns that stay out of the target."},
    {"time_unit", ONE_OF("ms", "us", "ns"), "The unit of timestamps that events give as numbers."},
    {0},
};

static const Key estimate_keys[] = {
    {"bytes", &a_size, "The size of the source."},
    {"compression", &a_ratio, "Source bytes for each byte sent; 1 by default."},
    {"changed", &a_percentage, "The share of rows that is sent; 100% by default."},
    {0},
};

static const Key table_keys[] = {
    {"description", &any_text, "For people who read the file."},
    {"use", &a_list_of_names, "Templates to lie under this one; later ones win."},
    {"mode", &(const Shape){.choices = mode_names},
     "How tonight's rows change the target; replace by default."},
    {"key", &a_list_of_names, "The columns that identify a row."},
    {"columns", NAMED(&column), "Types and formats, by column."},
    {"new_columns", ONE_OF("fail", "add", "ignore"), "What a column that the target lacks does."},
    {"changes", BLOCK(changes_keys), "How to read the feed in mode changes."},
    {"days", LIST_OF(CHECKED_BY(check_days)), "The nights on which it is due, such as mon-fri."},
    {"calendar", &a_text, "A file of holidays, a date a line, on which it is not due."},
    {"deadline", &a_time_of_day, "When this table must be published."},
    {"estimate", BLOCK(estimate_keys), "What `plan` assumes until there is history."},
    {"extract", &extract_block, "What to read, and how."},
    {"transfer", &transfer_block, "Where the parts land."},
    {"stage", &stage_block, "How the parts are loaded into staging."},
    {"validate-counts", &validate_block, "The limits that a load must meet."},
    {"publish", &publish_block, "The target."},
    {0},
};

const Shape table_block = {.kind = SHAPE_BLOCK, .keys = table_keys, .also = &running_block};
