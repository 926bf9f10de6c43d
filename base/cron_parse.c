#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/cron.h"
#include "base/memory.h"

#define BLANKS " \t\r\n"

enum { FIELD_COUNT = 5, SHORT_NAME_LENGTH = 3, MAX_DIGITS = 4, LEAP_YEAR = 2000 };

typedef struct {
    const char *name;
    int min;
    int max;
    const char *const *words; /* For the values from `min` on; NULL-terminated. */
} Field;

static const char *const month_words[] = {"january",  "february", "march",  "april",     "may",
                                          "june",     "july",     "august", "september", "october",
                                          "november", "december", NULL};
static const char *const weekday_words[] = {"sunday",   "monday", "tuesday",  "wednesday",
                                            "thursday", "friday", "saturday", NULL};

static const Field fields[FIELD_COUNT] = {
    {"minute", 0, 59, NULL},
    {"hour", 0, 23, NULL},
    {"day of the month", 1, 31, NULL},
    {"month", 1, 12, month_words},
    {"day of the week", 0, 7, weekday_words}, /* Sunday is both 0 and 7. */
};
static const Field *const weekday_field = &fields[FIELD_COUNT - 1];

static const char *const nicknames[][2] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
};

static bool read_number(const char **at, int *out)
{
    size_t digits = strspn(*at, "0123456789");

    if (digits == 0 || digits > MAX_DIGITS)
        return false;
    *out = (int)strtol(*at, NULL, 10);
    *at += digits;
    return true;
}

static bool read_value(const Field *field, const char **at, int *out)
{
    size_t letters = 0;

    while (isalpha((unsigned char)(*at)[letters]))
        letters++;
    for (int i = 0; letters >= SHORT_NAME_LENGTH && field->words && field->words[i]; i++) {
        if (strncasecmp(*at, field->words[i], letters) == 0) {
            *at += letters;
            *out = field->min + i;
            return true;
        }
    }
    return read_number(at, out) && *out >= field->min && *out <= field->max;
}

/* One of: *, A, A-B, each perhaps with /STEP. A range may wrap round, as fri-mon and 22-2 do. */
static bool read_term(const Field *field, const char **at, uint64_t *set)
{
    int period = field == weekday_field ? field->max : field->max - field->min + 1;
    int first = field->min;
    int last = field->max;
    int step = 1;

    if (**at == '*' || **at == '?') {
        ++*at;
    } else if (!read_value(field, at, &first)) {
        return false;
    } else if (**at == '-') {
        ++*at;
        if (!read_value(field, at, &last))
            return false;
    } else if (**at != '/') {
        last = first;
    }
    if (**at == '/') {
        ++*at;
        if (!read_number(at, &step) || step == 0 || step > period)
            return false;
    }
    for (int value = first; value <= (last < first ? last + period : last); value += step)
        *set |= UINT64_C(1) << (field->min + (value - field->min) % period);
    return true;
}

static bool read_field(const Field *field, const char *text, uint64_t *set, Error *err)
{
    *set = 0;
    for (const char *at = text; read_term(field, &at, set); at += strspn(at, " ")) {
        if (!*at)
            return true;
        if (*at++ != ',')
            break;
    }
    return error_set(err, ERROR_CONFIG,
                     "'%s' is not a %s: write %d to %d%s, a range with -, a list with commas, or * "
                     "with an optional /STEP",
                     text, field->name, field->min, field->max, field->words ? " or a name" : "");
}

bool cron_parse_weekdays(const char *text, uint64_t *weekdays, Error *err)
{
    return read_field(weekday_field, text, weekdays, err);
}

/* In time, each day of each month falls on every day of the week. */
static bool ever_starts(const Cron *cron)
{
    for (int month = 1; month <= 12; month++) {
        uint64_t real_days = (UINT64_C(2) << date_days_in_month(LEAP_YEAR, month)) - 1;

        if (cron->months >> month & 1 && (cron->either_day || cron->days & real_days))
            return true;
    }
    return false;
}

static size_t split_words(char *text, char **words)
{
    size_t count = 0;
    char *rest;

    for (char *word = strtok_r(text, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest)) {
        if (count < FIELD_COUNT)
            words[count] = word;
        count++;
    }
    return count;
}

bool cron_parse(const char *text, Cron *out, Error *err)
{
    uint64_t *sets[] = {&out->minutes, &out->hours, &out->days, &out->months, &out->weekdays};
    SCOPED(memory_release) char *copy = memory_printf("%s", text);
    char *words[FIELD_COUNT];
    size_t count = split_words(copy, words);

    for (size_t i = 0; count == 1 && i < COUNT_OF(nicknames); i++) {
        if (strcasecmp(words[0], nicknames[i][0]) == 0)
            return cron_parse(nicknames[i][1], out, err);
    }
    if (count != FIELD_COUNT)
        return error_set(err, ERROR_CONFIG,
                         "expected five fields (minute, hour, day, month, day of the week) as in "
                         "\"0 22 * * *\", or @hourly, @daily, @weekly, @monthly or @yearly, "
                         "not '%s'",
                         text);
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (!read_field(&fields[i], words[i], sets[i], err))
            return false;
    }
    out->either_day = !strchr("*?", *words[2]) && !strchr("*?", *words[4]);
    out->is_rhythm = strpbrk(words[0], "*?-/") || strpbrk(words[1], "*?-/");
    return ever_starts(out) ||
           error_set(err, ERROR_CONFIG, "'%s' never starts: no such month has that day", text);
}
