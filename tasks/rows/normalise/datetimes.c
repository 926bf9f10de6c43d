#include "base/value_format.h"
#include "tasks/rows/normalise/datetime_text.h"
#include "tasks/rows/value.h"

/* Of 0001-01-01 and 10000-01-01. */
static const int64_t FIRST_SECOND = -62135596800;
static const int64_t END_SECOND = 253402300800;

static bool read_epoch(Value value, int64_t per_second, TypeKind kind, WrittenDateTime *out)
{
    enum { MAX_DIGITS = 18 };
    Rest rest = rest_of(value);

    rest_take(&rest, '-');
    size_t digits = rest_digits(rest);
    if (digits == 0 || digits > MAX_DIGITS || rest.at + digits != rest.end)
        return false;

    int64_t ticks = value_integer(value);
    if (ticks < FIRST_SECOND * per_second || ticks >= END_SECOND * per_second)
        return false;
    *out = (WrittenDateTime){
        .datetime = datetime_at(ticks * (SECOND_US / per_second)),
        .has_offset = kind == TYPE_TIMESTAMPTZ,
    };
    return true;
}

static bool refuse_without_format(Value value, ColumnType type, Error *err)
{
    Rest rest = rest_of(value);
    int number;

    if (rest_take_number(&rest, 1, 2, &number) && rest.at < rest.end && strchr("/.-", *rest.at)) {
        char mark = *rest.at++;
        if (mark && rest_take_number(&rest, 1, 2, &number) && rest_take(&rest, mark))
            return value_refuse(err, value,
                                "does not say which is the day and which the month; give the "
                                "column a format, such as DD%cMM%cYYYY or MM%cDD%cYYYY",
                                mark, mark, mark, mark);
    }
    return value_refuse(err, value,
                        "is not a %s; give the column a format, or list the value in "
                        "extract.null_values",
                        column_type_label(type).text);
}

static bool read_datetime(Value value, ColumnType type, const char *format, WrittenDateTime *out,
                          Error *err)
{
    int64_t per_second = format_ticks_per_second(format);

    if (!format)
        return datetime_read_unambiguous(value, out) || refuse_without_format(value, type, err);
    if (per_second
            ? read_epoch(value, per_second, type.kind, out)
            : datetime_read_formatted(value, format, out) && datetime_is_valid(&out->datetime))
        return true;
    if (!format_check(format, type.kind, err))
        return false;
    return value_refuse(err, value, "is not a %s in the column's format, %s",
                        column_type_label(type).text, format);
}

/* NULL if the type holds all of it. */
static const char *fault_of(const WrittenDateTime *written, TypeKind kind)
{
    const DateTime *datetime = &written->datetime;

    if (!datetime_is_valid(datetime))
        return "is not a real date or time";
    if (written->is_too_fine)
        return "is finer than a microsecond, and is not rounded; text would keep it";
    if (kind == TYPE_DATE &&
        (datetime->hour || datetime->minute || datetime->second || datetime->microsecond))
        return "has a time of day, which a date would lose; use timestamp";
    if (kind != TYPE_TIMESTAMPTZ && written->has_offset)
        return "has an offset from UTC, which would be lost; use timestamptz";
    if (kind == TYPE_TIMESTAMPTZ && !written->has_offset)
        return "has no offset from UTC, which a timestamptz needs; use timestamp";
    return NULL;
}

bool normalise_datetime(Value *value, ColumnType type, const Spelling *spelling, Buffer *scratch,
                        Error *err)
{
    WrittenDateTime written;

    if (!read_datetime(*value, type, spelling->format, &written, err))
        return false;

    const char *fault = fault_of(&written, type.kind);
    if (fault)
        return value_refuse(err, *value, "%s", fault);
    if (written.offset_seconds) {
        int64_t utc =
            datetime_microseconds(&written.datetime) - (int64_t)written.offset_seconds * SECOND_US;

        if (utc < FIRST_SECOND * SECOND_US || utc >= END_SECOND * SECOND_US)
            return value_refuse(err, *value, "is outside the years 1 to 9999 in UTC");
        written.datetime = datetime_at(utc);
    }
    datetime_add_canonical(scratch, &written.datetime, type.kind);
    *value = (Value){scratch->bytes, scratch->size};
    return true;
}
