#include "base/clock.h"
#include "base/document.h"
#include "base/zone.h"
#include "engine/state/report/reader.h"
#include "engine/state/report/report.h"

/* A run that somebody resumes weeks later needs no window drawn for every day between. */
enum { MOST_DAYS_OF_WINDOWS = 3 };

static const char attempts_sql[] = "SELECT task, number, started_ms, finished_ms, outcome"
                                   " FROM attempt"
                                   " WHERE run_id = ?"
                                   " ORDER BY started_ms, task";

static const char span_sql[] =
    "SELECT timezone, links AS \"links:json\", started_ms,"
    "       max(coalesce(finished_ms, ?2), coalesce(deadline_ms, 0), coalesce(forecast_ms, 0))"
    "        AS until_ms"
    " FROM run"
    " WHERE id = ?1";

/* Adds each occurrence of a link's daily window that overlaps the run. */
static void add_occurrences(json_t *into, const json_t *span, const char *link,
                            const json_t *window)
{
    const char *zone = document_text(span, "timezone", "UTC");
    int64_t started_ms = document_integer(span, "started_ms", 0);
    Date first = zone_local_time(zone, started_ms).date;
    int64_t rate = document_integer(window, "rate", 0);
    const char *written_rate = document_text(window, "rate", NULL);
    int from = 0;
    int to = 0;
    Error invalid;

    if (!units_parse_time_of_day(document_text(window, "from", ""), &from, &invalid) ||
        !units_parse_time_of_day(document_text(window, "to", ""), &to, &invalid) ||
        (written_rate && !units_parse_rate(written_rate, &rate, &invalid)))
        return;
    for (Date date = first - 1; date < first + MOST_DAYS_OF_WINDOWS; date++) {
        json_int_t from_ms = zone_instant(zone, date, from);
        json_int_t to_ms = zone_instant(zone, date + (to <= from), to);

        if (to_ms > started_ms && from_ms < document_integer(span, "until_ms", 0))
            json_array_append_new(into,
                                  json_pack("{ss sI sI sI}", "link", link, "bytes_per_second",
                                            (json_int_t)rate, "from_ms", from_ms, "to_ms", to_ms));
    }
}

static json_t *list_windows(ReportReader *reader)
{
    SCOPED(document_release)
    json_t *span = reader_object(
        reader, span_sql, SQL_VALUES(sql_integer(reader->run_id), sql_integer(clock_now_ms())));
    json_t *windows = json_array();
    const char *name;
    size_t position;
    json_t *link;
    json_t *window;

    json_object_foreach (document_get(span, "links"), name, link) {
        json_array_foreach (document_get(link, "windows"), position, window)
            add_occurrences(windows, span, name, window);
    }
    return windows;
}

bool report_timeline(const StatusQuery *query, json_t **out, Error *err)
{
    SCOPED(reader_release) ReportReader reader = {0};

    if (!reader_open_run(&reader, query, err))
        return false;

    json_t *attempts = reader_list(&reader, attempts_sql, SQL_VALUES(sql_integer(reader.run_id)));
    json_t *timeline = json_pack("{so so}", "attempts", attempts, "windows", list_windows(&reader));
    return reader_finish(&reader, timeline, out, err);
}
