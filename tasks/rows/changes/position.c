/* A time is 20 digits of microseconds, then any finer digits. Another piece is 3 digits of length,
 * then its characters. A space, which sorts before them all, ends each. */
#include "tasks/rows/changes/position.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/document.h"
#include "tasks/rows/changes/json_span.h"
#include "tasks/rows/datetime.h"
#include "tasks/rows/normalise.h"
#include "tasks/rows/value.h"

enum { LONGEST_VALUE = 999, LENGTH_DIGITS = 3, INSTANT_DIGITS = 20 };
enum { FORM_ARRAY = '[', FORM_TIME = 't', FORM_OTHER = 'n', FORM_NULL = '?' };

static Value after(Value value, size_t size)
{
    return (Value){value.bytes + size, value.size - size};
}

static size_t count_digits(Value value)
{
    size_t count = 0;

    while (count < value.size && isdigit((unsigned char)value.bytes[count]))
        count++;
    return count;
}

static bool starts_with_any(Value value, const char *characters)
{
    return value.size > 0 && value.bytes[0] && strchr(characters, value.bytes[0]);
}

static Value without_trailing_zeros(Value digits)
{
    while (digits.size > 0 && digits.bytes[digits.size - 1] == '0')
        digits.size--;
    return digits;
}

/* The digits of a time's fraction that a timestamp has no room for. */
static Value finer_digits(Value time)
{
    Value rest = after(time, WHOLE_SECONDS_SIZE);
    size_t count = starts_with_any(rest, ".,") ? count_digits(after(rest, 1)) : 0;

    if (count <= FRACTION_DIGITS)
        return (Value){rest.bytes, 0};
    return (Value){rest.bytes + 1 + FRACTION_DIGITS, count - FRACTION_DIGITS};
}

static bool add_time(Buffer *position, Value value)
{
    static const TypeKind kinds[] = {TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ};
    SCOPED(buffer_release) Buffer coarse = {0};
    SCOPED(buffer_release) Buffer scratch = {0};
    Error not_a_time;

    if (value.size < WHOLE_SECONDS_SIZE || value.bytes[strlen("YYYY")] != '-')
        return false;

    Value finer = finer_digits(value);
    size_t before = (size_t)(finer.bytes - value.bytes);

    buffer_add(&coarse, value.bytes, before);
    buffer_add(&coarse, finer.bytes + finer.size, value.size - before - finer.size);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        Value time = {coarse.bytes, coarse.size};

        if (value_normalise(&time, (ColumnType){.kind = kinds[i]}, &(Spelling){0}, &scratch,
                            &not_a_time)) {
            buffer_printf(position, "%0*" PRIu64 "%.*s ", INSTANT_DIGITS,
                          (uint64_t)value_microseconds(time) + INT64_MAX,
                          (int)without_trailing_zeros(finer).size, finer.bytes);
            return true;
        }
    }
    return false;
}

/* As in 1.5e9 and 1e+16. But 1E5 and 0001.00E9 may be hexadecimal. */
static bool has_exponent(Value piece)
{
    if (count_digits(piece) != 1)
        return false;

    Value rest = after(piece, 1);
    bool has_fraction = starts_with_any(rest, ".");

    if (has_fraction)
        rest = after(rest, 1 + count_digits(after(rest, 1)));
    return starts_with_any(rest, "eE") && (has_fraction || starts_with_any(after(rest, 1), "+-"));
}

/* So that 7, 007, 7.0 and 7e+0 are one position. */
static Value plain_piece(Value piece, Buffer *scratch)
{
    Value number = piece;
    Error not_a_number;

    if (has_exponent(piece) && value_normalise(&number, (ColumnType){.kind = TYPE_DECIMAL},
                                               &(Spelling){0}, scratch, &not_a_number))
        piece = number;
    while (piece.size > 1 && piece.bytes[0] == '0' && isalnum((unsigned char)piece.bytes[1]))
        piece = after(piece, 1);

    size_t whole = count_digits(piece);
    Value rest = after(piece, whole);

    if (starts_with_any(rest, ".") && count_digits(after(rest, 1)) == rest.size - 1) {
        size_t fraction = without_trailing_zeros(after(rest, 1)).size;

        piece.size = fraction ? whole + 1 + fraction : whole;
    }
    return piece;
}

static void add_number(Buffer *position, Value written)
{
    SCOPED(buffer_release) Buffer scratch = {0};
    Value piece = plain_piece(written, &scratch);
    const char *stop = memchr(piece.bytes, '.', piece.size);

    buffer_printf(position, "%0*zu%.*s ", LENGTH_DIGITS,
                  stop ? (size_t)(stop - piece.bytes) : piece.size, (int)piece.size, piece.bytes);
}

/* Returns the piece's form. */
static char add_piece(Buffer *position, Value written)
{
    Value rest = written;

    if (add_time(position, written))
        return FORM_TIME;
    for (const char *colon; (colon = memchr(rest.bytes, ':', rest.size));) {
        size_t size = (size_t)(colon - rest.bytes);

        add_number(position, (Value){rest.bytes, size});
        rest = after(rest, size + 1);
    }
    add_number(position, rest);
    return written.size ? FORM_OTHER : FORM_NULL;
}

static void extend_form(PositionForm *form, char piece)
{
    size_t size = strlen(form->text);

    if (size + 1 < sizeof form->text)
        form->text[size] = piece;
}

static void add_pieces(Buffer *position, Value value, PositionForm *form)
{
    for (const char *slash; (slash = memchr(value.bytes, '/', value.size));) {
        size_t size = (size_t)(slash - value.bytes);

        extend_form(form, add_piece(position, (Value){value.bytes, size}));
        value = after(value, size + 1);
    }
    extend_form(form, add_piece(position, value));
}

/* Such as Datastream's sort_keys, in which a null comes before everything else. */
static bool add_array(Buffer *position, Value value, PositionForm *form)
{
    if (!json_span_is_array(value))
        return false;

    SCOPED(document_release)
    json_t *valid = json_loadb(value.bytes, value.size, JSON_DECODE_INT_AS_REAL, NULL);
    SCOPED(buffer_release) Buffer room = {0};

    if (!valid)
        return false;
    extend_form(form, FORM_ARRAY);
    for (Value item; json_span_next(&value, &item);)
        add_pieces(position, json_span_is_null(item) ? value_of("") : json_span_text(item, &room),
                   form);
    return true;
}

/* Only arrays may differ in length. */
static bool merge_forms(PositionForm *known, const PositionForm *form)
{
    if (known->text[0] && known->text[0] != FORM_ARRAY && strlen(known->text) != strlen(form->text))
        return false;
    for (size_t i = 0; form->text[i]; i++) {
        if (!known->text[i] || (known->text[i] == FORM_NULL && form->text[i] != FORM_ARRAY))
            known->text[i] = form->text[i];
        else if (form->text[i] != FORM_NULL && form->text[i] != known->text[i])
            return false;
    }
    return true;
}

/* Such as 31/12/2025, or 31-DEC-25 10.00. A GTID, such as 1-2-3456, has no time of day. */
static bool ends_with_year(Value value)
{
    size_t first = count_digits(value);

    if (first < 1 || first > 2 || !starts_with_any(after(value, first), "/.-"))
        return false;

    char mark = value.bytes[first];
    Value second = after(value, first + 1);
    const char *end = memchr(second.bytes, mark, MIN(second.size, sizeof "DEC"));

    if (!end)
        return false;

    Value third = after(second, (size_t)(end + 1 - second.bytes));
    size_t year = count_digits(third);

    if (year >= 2 && starts_with_any(after(third, year), " T"))
        return true;
    return year == strlen("YYYY") && year == third.size && mark == '/';
}

bool position_add(Buffer *position, Value value, PositionForm *form, Error *err)
{
    PositionForm found = {0};

    if (!value.bytes || value.size == 0)
        return error_set(err, ERROR_DATA, "it is empty, so the change has no position in the log");
    if (value.bytes[0] == '-' || value.size > LONGEST_VALUE)
        return error_set(err, ERROR_DATA, "%s is not a log position", value_excerpt(value).text);
    if (ends_with_year(value))
        return error_set(err, ERROR_DATA,
                         "%s would be ordered by its day or its month; give the column the type "
                         "timestamp and a format",
                         value_excerpt(value).text);
    if (!add_array(position, value, &found))
        add_pieces(position, value, &found);
    return merge_forms(form, &found) ||
           error_set(err, ERROR_DATA,
                     "%s cannot be compared with the column's earlier positions, which must be all "
                     "times, all arrays, or all have as many slashes; fix the source, or name "
                     "another column in changes.order_by",
                     value_excerpt(value).text);
}

/* The instants of the years 1 to 9999 begin with 09, as no piece of so few characters does. */
bool position_starts_with_time(Value position)
{
    const char *end = memchr(position.bytes, ' ', position.size);
    size_t digits = count_digits(position);

    return digits >= INSTANT_DIGITS && digits < 2 * (size_t)INSTANT_DIGITS &&
           end == position.bytes + digits && position.bytes[0] == '0' && position.bytes[1] == '9';
}

/* Beyond its stated length, a piece runs to the space that the end or the next piece follows. */
static size_t stored_piece_size(Value stored)
{
    size_t size = LENGTH_DIGITS;

    if (count_digits(stored) >= LENGTH_DIGITS)
        size += (size_t)value_integer((Value){stored.bytes, LENGTH_DIGITS});
    while (size + 1 < stored.size &&
           (stored.bytes[size] != ' ' || count_digits(after(stored, size + 1)) < LENGTH_DIGITS))
        size++;
    return MIN(size, stored.size - 1);
}

void position_upgrade(Buffer *position, const char *stored)
{
    for (Value rest = value_of(stored); rest.size > LENGTH_DIGITS;) {
        bool is_time = position_starts_with_time(rest);
        size_t size = is_time ? INSTANT_DIGITS : stored_piece_size(rest);

        if (is_time)
            buffer_add(position, rest.bytes, size + 1);
        else
            add_piece(position, after((Value){rest.bytes, size}, LENGTH_DIGITS));
        rest = after(rest, size + 1);
    }
}
