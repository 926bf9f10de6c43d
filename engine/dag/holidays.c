#include "engine/dag/holidays.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "base/byte_order_mark.h"
#include "base/date.h"
#include "engine/dag/bounds.h"

#define FIELD_SEPARATORS ",;\t|"
#define PADDING " \t\"'\xC2\xA0"

enum { TM_FIRST_YEAR = 1900 };

/* Only spellings that cannot be read two ways. */
static const char *const formats[] = {
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d",  "%Y%m%d",       "%d %b %Y",
    "%d-%b-%Y", "%b %d %Y", "%b %d, %Y", "%a, %d %b %Y", "%a, %b %d, %Y",
};

static bool read_date(const char *text, Date *out)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct tm fields = {0};
        const char *end = strptime(text, formats[i], &fields);
        CivilDate civil = {fields.tm_year + TM_FIRST_YEAR, fields.tm_mon + 1, fields.tm_mday};

        /* %Y would take the 01 of 01/02/03 for a year, and %d the 1 of 20260110 for a day. */
        if (!end || isdigit((unsigned char)*end) || fields.tm_year < 0 || !date_is_valid(civil))
            continue;
        if (strspn(text, "0123456789") == (size_t)(end - text) && end - text != 8)
            continue;
        *out = date_from_civil(civil);
        return true;
    }
    return false;
}

/* Counts the fields that begin with a date. */
static size_t find_dates(const char *line, Date *out)
{
    size_t count = 0;

    for (const char *field = line; field; field = strpbrk(field, FIELD_SEPARATORS)) {
        Date date;

        field += strspn(field, PADDING FIELD_SEPARATORS);
        if (!read_date(field, &date) || (count > 0 && date == *out))
            continue;
        *out = date;
        count++;
    }
    return count;
}

/* A title may name a year, but has no other number. */
static bool looks_like_title(const char *line)
{
    const char *number = line + strcspn(line, "0123456789");
    size_t digits = strspn(number, "0123456789");

    return digits == 0 || (digits == 4 && !strpbrk(number + digits, "0123456789"));
}

static void read_line(Findings *findings, Place place, char *line, json_t *holidays)
{
    Date date = 0;

    line[strcspn(line, "#")] = '\0';
    if (!line[strspn(line, PADDING FIELD_SEPARATORS)])
        return;

    size_t dates = find_dates(line, &date);
    if (dates == 1)
        json_object_set_new(holidays, date_label(date).text, json_true());
    else if (dates > 1)
        report(findings, place, "more than one date; a calendar has one holiday per line");
    else if (json_object_size(holidays) > 0 || !looks_like_title(line))
        report(findings, place,
               "expected a real date as YYYY-MM-DD (the order of day and month is never guessed), "
               "not '%.60s'; a comment begins with #",
               line);
}

json_t *holidays_read(Findings *findings, const char *path, Place wanted_at)
{
    SCOPED(buffer_release) Buffer source = {0};
    json_t *holidays = json_object();
    Place place = {path, 1, 1};

    if (!findings_read_file(findings, path, DAG_MAX_CALENDAR_SIZE, wanted_at, &source))
        return holidays;
    if (strlen(buffer_text(&source)) != source.size) {
        report(findings, place, "save the calendar as plain text in UTF-8");
        return holidays;
    }

    char *line = source.bytes + byte_order_mark_size(source.bytes, source.size);
    for (; *line; place.line++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');

        *end = '\0';
        read_line(findings, place, line, holidays);
        line = next;
    }
    if (json_object_size(holidays) == 0 && !findings_has_any(findings, path, 1, place.line))
        report(findings, wanted_at, "the calendar %s has no dates; was it saved empty?", path);
    return holidays;
}
