#include "tasks/rows/normalise/numeral.h"

#include "base/text.h"
#include "tasks/rows/value.h"

enum { GROUP_DIGITS = 3, MAX_EXPONENT_DIGITS = 3 };

#define MINUS_SIGN "\u2212"

/* Also takes the minus of ledgers: after the number, or as brackets around it. */
static bool take_sign(Rest *rest)
{
    if (rest_take(rest, '+'))
        return false;
    if (rest_take(rest, '-') || rest_take_text(rest, MINUS_SIGN))
        return true;
    if (rest->end[-1] == '-' || (rest->end[-1] == ')' && rest_take(rest, '('))) {
        rest->end--;
        return true;
    }
    return false;
}

/* As "1,234" does, which is a thousand times what it is elsewhere. */
static bool is_ambiguous(Rest rest, char mark)
{
    size_t whole = rest_digits(rest);

    if (whole == 0 || whole > GROUP_DIGITS || *rest.at == '0')
        return false;
    rest.at += whole;
    return rest_take(&rest, mark) && rest_digits(rest) == GROUP_DIGITS &&
           rest.at + GROUP_DIGITS == rest.end;
}

static char other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}

/* The last full stop or comma is the decimal mark, unless it is repeated. 0 if there is neither. */
static char inferred_decimal_mark(Rest rest)
{
    for (const char *at = rest.end; at-- > rest.at;)
        if (*at == '.' || *at == ',')
            return memchr(rest.at, *at, (size_t)(at - rest.at)) ? other_mark(*at) : *at;
    return 0;
}

static char declared_decimal_mark(const Spelling *spelling)
{
    if (spelling->decimal_mark)
        return spelling->decimal_mark;
    if (text_equal(spelling->thousands_mark, "."))
        return ',';
    return text_equal(spelling->thousands_mark, ",") || !spelling->seen_decimal_mark ? '.' : 0;
}

static bool find_decimal_mark(Value value, Rest rest, ColumnType type, const Spelling *spelling,
                              char *mark, Error *err)
{
    *mark = declared_decimal_mark(spelling);
    if (*mark)
        return true;
    if (is_ambiguous(rest, ',') || (type.kind == TYPE_INTEGER && is_ambiguous(rest, '.')))
        return value_refuse(err, value,
                            "is ambiguous; set extract.decimal_mark or extract.thousands_mark");
    *mark = inferred_decimal_mark(rest);
    return true;
}

static bool keep_to_one_mark(Value value, char mark, const Spelling *spelling, Error *err)
{
    if (!mark || declared_decimal_mark(spelling))
        return true;
    if (*spelling->seen_decimal_mark == other_mark(mark))
        return value_refuse(err, value,
                            "has \"%c\" for its decimal mark, but earlier values have \"%c\"; set "
                            "extract.decimal_mark",
                            mark, other_mark(mark));
    *spelling->seen_decimal_mark = mark;
    return true;
}

static const char *thousands_mark_at(Rest rest, char decimal_mark, const Spelling *spelling)
{
    static const char *const usual[] = {",", ".", " ", "'", "\u00A0", "\u202F", "\u2019"};

    if (spelling->thousands_mark || !spelling->seen_decimal_mark)
        return spelling->thousands_mark;
    for (size_t i = 0; i < COUNT_OF(usual) && rest.at < rest.end; i++)
        if (usual[i][0] != decimal_mark && rest_take_text(&rest, usual[i]))
            return usual[i];
    return NULL;
}

static size_t take_digits(Rest *rest, Buffer *digits)
{
    size_t count = rest_digits(*rest);

    buffer_add(digits, rest->at, count);
    rest->at += count;
    return count;
}

static bool take_whole_part(Rest *rest, char decimal_mark, const Spelling *spelling, Buffer *digits)
{
    size_t first = take_digits(rest, digits);

    if (first == 0 || first > GROUP_DIGITS || digits->bytes[0] == '0')
        return true;

    const char *mark = thousands_mark_at(*rest, decimal_mark, spelling);
    while (mark && *mark && rest_take_text(rest, mark))
        if (take_digits(rest, digits) != GROUP_DIGITS)
            return false;
    return true;
}

static bool take_exponent(Rest *rest, int *exponent)
{
    if (!rest_take(rest, 'e') && !rest_take(rest, 'E'))
        return true;

    bool negative = !rest_take(rest, '+') && rest_take(rest, '-');
    if (!rest_take_number(rest, 1, MAX_EXPONENT_DIGITS, exponent))
        return false;
    *exponent = negative ? -*exponent : *exponent;
    return true;
}

static void drop_outer_zeros(Buffer *digits, Numeral *numeral)
{
    size_t leading = 0;

    while (digits->size > 0 && digits->bytes[digits->size - 1] == '0')
        digits->size--;
    while (leading < digits->size && digits->bytes[leading] == '0')
        leading++;
    digits->size -= leading;
    memmove(digits->bytes, digits->bytes + leading, digits->size);
    numeral->count = digits->size;
    numeral->point = digits->size ? numeral->point - (int64_t)leading : 0;
}

static bool refuse_as_no_number(Value value, ColumnType type, const Spelling *spelling, Error *err)
{
    const char *remedy = "";

    if (spelling->seen_decimal_mark) {
        bool has_digit = false;
        for (size_t i = 0; i < value.size; i++)
            has_digit |= is_digit(value.bytes[i]);
        if (!has_digit)
            remedy = "; if it means NULL, list it in extract.null_values";
        else if (memchr(value.bytes, ',', value.size) || spelling->decimal_mark)
            remedy = "; see extract.decimal_mark and extract.thousands_mark";
    }
    return value_refuse(err, value, "is not %s %s%s", type.kind == TYPE_INTEGER ? "an" : "a",
                        column_type_label(type).text, remedy);
}

bool numeral_read(Value value, ColumnType type, const Spelling *spelling, Buffer *digits,
                  Numeral *out, Error *err)
{
    Rest rest = rest_of(value);
    char mark;
    int exponent = 0;

    *out = (Numeral){.negative = take_sign(&rest)};
    if (!find_decimal_mark(value, rest, type, spelling, &mark, err))
        return false;

    bool grouped_well = take_whole_part(&rest, mark, spelling, digits);
    size_t whole = digits->size;
    if (mark && rest_take(&rest, mark))
        take_digits(&rest, digits);
    if (!grouped_well || digits->size == 0 || !take_exponent(&rest, &exponent) ||
        rest.at < rest.end)
        return refuse_as_no_number(value, type, spelling, err);
    if (type.kind == TYPE_INTEGER && spelling->seen_decimal_mark &&
        exponent > (int64_t)(digits->size - whole) && digits->size > whole)
        return value_refuse(err, value, "looks like an integer that a spreadsheet has rounded");

    out->point = (int64_t)whole + exponent;
    drop_outer_zeros(digits, out);
    return keep_to_one_mark(value, mark, spelling, err);
}
