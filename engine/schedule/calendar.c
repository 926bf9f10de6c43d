#include "engine/schedule/calendar.h"

static bool is_due_on(const TableSettings *table, int weekday)
{
    for (size_t i = 0; i < table->days.count; i++) {
        if (table->days.items[i] >> weekday & 1)
            return true;
    }
    return !table->days.items;
}

const char *calendar_why_not_due(const Dag *dag, const DagTable *table, Date date)
{
    static const char *const not_on[] = {
        "not due on Sundays",    "not due on Mondays",   "not due on Tuesdays",
        "not due on Wednesdays", "not due on Thursdays", "not due on Fridays",
        "not due on Saturdays",
    };

    if (!is_due_on(table->parsed, date_weekday(date)))
        return not_on[date_weekday(date)];
    return dag_is_holiday(dag, table->parsed->calendar, date) ? "not due on a holiday" : NULL;
}
