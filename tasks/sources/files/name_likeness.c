#include "tasks/sources/files/name_likeness.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/date.h"
#include "base/text.h"

enum { LONGEST_START_COMPARED = 4 };
enum { DATE_DIGITS = 8, FIRST_YEAR = 1970, LAST_YEAR = 2199, DAYS_WITHOUT_DATE = 1000000 };

/* Where each part begins among a date's digits. */
typedef struct {
    int year;
    int month;
    int day;
} DateLayout;

static const DateLayout date_layouts[] = {{0, 4, 6}, {4, 2, 0}, {4, 0, 2}};

static void append(char text[NAME_MAX + 1], char c)
{
    size_t size = strlen(text);

    if (size < NAME_MAX)
        text[size] = c;
}

static void add_character(NameParts *parts, unsigned char c)
{
    if (isdigit(c))
        append(parts->digits, (char)c);
    else if (!ispunct(c) && !isspace(c))
        append(parts->letters, (char)tolower(c));
}

NameParts name_parts(const char *name)
{
    NameParts parts = {.text = name};

    for (const char *c = name; *c; c++)
        add_character(&parts, (unsigned char)*c);
    return parts;
}

/* The length of the wildcard, class or group at `at`; 0 if there is none. */
static size_t wildcard_length(const char *at)
{
    static const char openers[] = "[({";
    static const char closers[] = "])}";
    const char *opener = strchr(openers, *at);
    const char *closer = opener ? strchr(at, closers[opener - openers]) : NULL;

    if (closer)
        return (size_t)(closer - at) + 1;
    if (at[0] == '\\' && isalpha((unsigned char)at[1]))
        return 2;
    return strchr("*?+", *at) ? 1 : 0;
}

NameParts name_parts_of_pattern(const char *pattern)
{
    NameParts parts = {.text = pattern + (pattern[0] == '^')};

    for (const char *at = parts.text; *at;) {
        size_t length = wildcard_length(at);

        if (length > 0)
            append(parts.letters, '*');
        else
            add_character(&parts, (unsigned char)*at);
        at += MAX(length, 1);
    }
    return parts;
}

Likeness name_likeness(const NameParts *wanted, const NameParts *found)
{
    size_t start = MIN(strcspn(wanted->text, "0123456789*?[\\(._-"), LONGEST_START_COMPARED);
    Nearest nearest = {.word = wanted->text};

    if (fnmatch(wanted->letters, found->letters, 0) == 0)
        return LIKENESS_SAME_LETTERS;
    nearest_offer(&nearest, found->text);
    if (nearest.best)
        return LIKENESS_TYPO;
    return strncasecmp(wanted->text, found->text, MAX(start, 1)) == 0 ? LIKENESS_SAME_START
                                                                      : LIKENESS_NONE;
}

static int number_at(const char *digits, int count)
{
    int number = 0;

    for (int i = 0; i < count; i++)
        number = number * 10 + (digits[i] - '0');
    return number;
}

static bool find_date(const char *digits, const DateLayout *layout, Date *out)
{
    for (const char *at = digits; strlen(at) >= DATE_DIGITS; at++) {
        CivilDate civil = {number_at(at + layout->year, 4), number_at(at + layout->month, 2),
                           number_at(at + layout->day, 2)};

        if (civil.year >= FIRST_YEAR && civil.year <= LAST_YEAR && date_is_valid(civil)) {
            *out = date_from_civil(civil);
            return true;
        }
    }
    return false;
}

/* A name does not say whether its day or its month comes first, so the nearer reading counts. */
static int days_apart(const NameParts *wanted, const NameParts *found)
{
    int fewest = DAYS_WITHOUT_DATE;

    for (size_t i = 0; i < COUNT_OF(date_layouts); i++) {
        Date wanted_date;
        Date found_date;

        if (find_date(wanted->digits, &date_layouts[i], &wanted_date) &&
            find_date(found->digits, &date_layouts[i], &found_date))
            fewest = MIN(fewest, abs(wanted_date - found_date));
    }
    return fewest;
}

NameDistance name_distance(const NameParts *wanted, const NameParts *found)
{
    double gap = *wanted->digits ? strtod(wanted->digits, NULL) - strtod(found->digits, NULL) : 0;

    return (NameDistance){days_apart(wanted, found), MAX(gap, -gap)};
}
