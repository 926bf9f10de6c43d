#include "engine/state/report/timeline/windows.h"

#include "base/clock.h"
#include "base/zone.h"
#include "engine/schedule/link_budget.h"

/* A run that somebody resumes weeks later needs no window drawn for every day between. */
enum { MOST_DAYS_OF_WINDOWS = 3 };

/* An edge of a window, early enough to find the start of any that the run began in. */
static int64_t early_edge_ms(const RunCourse *course, const DagLink *link)
{
    const char *zone = course->dag->timezone;
    Date first = zone_local_time(zone, course->started_ms).date;

    return zone_instant(zone, first - 2, link->windows[0].from_minutes);
}

static void add_windows(RateWindows *windows, const RunCourse *course, const DagLink *link)
{
    int64_t end_ms =
        MIN(course->horizon_ms, course->started_ms + (int64_t)MOST_DAYS_OF_WINDOWS * DAY_MS);

    for (int64_t at_ms = early_edge_ms(course, link); at_ms <= end_ms;) {
        LinkRate rate = link_rate_at(link, course->dag->timezone, at_ms);
        Period period = {at_ms, rate.until_ms == NEVER_MS ? course->horizon_ms : rate.until_ms};

        at_ms = rate.until_ms;
        if (rate.bytes_per_second == link->bytes_per_second || at_ms <= course->started_ms)
            continue;
        windows->items =
            arena_extend(course->arena, windows->items, windows->count, sizeof(RateWindow));
        windows->items[windows->count++] = (RateWindow){link, rate.bytes_per_second, period};
    }
}

RateWindows windows_of_course(const RunCourse *course)
{
    RateWindows windows = {0};

    for (size_t i = 0; i < course->dag->link_count; i++) {
        if (course->dag->links[i].window_count > 0)
            add_windows(&windows, course, &course->dag->links[i]);
    }
    return windows;
}

json_t *windows_list(const RateWindows *windows)
{
    json_t *list = json_array();

    for (size_t i = 0; i < windows->count; i++) {
        const RateWindow *window = &windows->items[i];

        json_array_append_new(list,
                              json_pack("{ss sI sI sI}", "link", window->link->name,
                                        "bytes_per_second", (json_int_t)window->bytes_per_second,
                                        "from_ms", (json_int_t)window->period.from_ms, "to_ms",
                                        (json_int_t)window->period.to_ms));
    }
    return list;
}
