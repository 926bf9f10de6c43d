/* Rows whose values all have a modest limit are fetched in arrays. ODBC allows no array of values
 * without one, so a result that has such a column comes a row at a time, each value in pieces. */
#include <string.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "tasks/progress.h"
#include "tasks/sources/database/odbc/statement.h"

enum { ARRAY_BYTES = MIB, ARRAY_MAX_ROWS = 1000, FIRST_PIECE_BYTES = 4 * KIB };
enum { SHORT_VALUE_BYTES = 128, BOUND_MAX_CHARACTERS = 4000, UTF8_MAX_BYTES = 4 };
enum { UNWRITTEN = 1 };

typedef struct {
    SQLSMALLINT c_type;
    size_t room; /* For the longest value and its terminator; 0 if there is no telling. */
    char *array;
    SQLLEN *sizes;
    Buffer whole;
} Field;

typedef struct {
    const Statement *statement;
    Arena arena;
    Field *fields;
    Value *row;
    SQLULEN fetched;
    SQLUSMALLINT statuses[ARRAY_MAX_ROWS];
} Fetch;

static void fetch_release(Fetch *fetch)
{
    for (size_t i = 0; i < fetch->statement->width; i++)
        buffer_release(&fetch->fields[i].whole);
    arena_release(&fetch->arena);
}

static size_t room_for(const OdbcColumn *column, ColumnType type)
{
    bool is_long = column->sql_type == SQL_LONGVARCHAR || column->sql_type == SQL_WLONGVARCHAR ||
                   column->sql_type == SQL_LONGVARBINARY;

    if (type_is_string(type.kind)) {
        if (is_long || column->size <= 0 || column->size > BOUND_MAX_CHARACTERS)
            return 0;
        return MAX((size_t)column->size * UTF8_MAX_BYTES + 1, SHORT_VALUE_BYTES);
    }
    return type.kind == TYPE_DECIMAL && type.precision == 0 ? 0 : SHORT_VALUE_BYTES;
}

/* `*row_bytes` is 0 if some value has no limit. */
static bool measure(Fetch *fetch, size_t *row_bytes, Error *err)
{
    const OdbcProduct *product = fetch->statement->product;
    bool is_bounded = true;

    *row_bytes = 0;
    for (size_t i = 0; i < fetch->statement->width; i++) {
        ColumnDescription description;
        Field *field = &fetch->fields[i];

        if (!statement_describe(fetch->statement, i, &description, err))
            return false;

        ColumnType type = product->column_type(&description.column);

        field->c_type = type.kind == TYPE_BYTES ? SQL_C_BINARY : SQL_C_CHAR;
        field->room = room_for(&description.column, type);
        is_bounded = is_bounded && field->room > 0;
        *row_bytes += field->room;
    }
    if (!is_bounded)
        *row_bytes = 0;
    return true;
}

static bool bind_arrays(Fetch *fetch, size_t rows, Error *err)
{
    SQLHSTMT handle = fetch->statement->handle;

    if (!SQL_SUCCEEDED(SQLSetStmtAttr(handle, SQL_ATTR_ROW_ARRAY_SIZE, (SQLPOINTER)rows, 0)) ||
        !SQL_SUCCEEDED(SQLSetStmtAttr(handle, SQL_ATTR_ROWS_FETCHED_PTR, &fetch->fetched, 0)) ||
        !SQL_SUCCEEDED(SQLSetStmtAttr(handle, SQL_ATTR_ROW_STATUS_PTR, fetch->statuses, 0)))
        return statement_error(fetch->statement, err);
    for (size_t i = 0; i < fetch->statement->width; i++) {
        Field *field = &fetch->fields[i];

        field->array = arena_new(&fetch->arena, rows, field->room);
        field->sizes = arena_new(&fetch->arena, rows, sizeof *field->sizes);
        if (!SQL_SUCCEEDED(SQLBindCol(handle, (SQLUSMALLINT)(i + 1), field->c_type, field->array,
                                      (SQLLEN)field->room, field->sizes)))
            return statement_error(fetch->statement, err);
    }
    return true;
}

static bool take_from_arrays(Fetch *fetch, size_t index, Error *err)
{
    if (fetch->statuses[index] == SQL_ROW_ERROR)
        return statement_error(fetch->statement, err);
    for (size_t i = 0; i < fetch->statement->width; i++) {
        const Field *field = &fetch->fields[i];
        SQLLEN size = field->sizes[index];

        if (size == SQL_NULL_DATA) {
            fetch->row[i] = (Value){0};
        } else if (size >= 0 && (size_t)size < field->room) {
            fetch->row[i] = (Value){field->array + index * field->room, (size_t)size};
        } else {
            return error_set(
                err, ERROR_CONFIG,
                "a value in column %zu is longer than the ODBC driver said it could be; "
                "cast it to a long text type in extract.select",
                i + 1);
        }
    }
    return true;
}

/* A driver that converts text may end a piece early, so as not to split a character. The text may
 * hold NULs of its own, so the terminator is found from the end: it is the last byte written. */
static size_t text_piece_length(const char *piece, size_t room)
{
    size_t length = room;

    while (length > room - UTF8_MAX_BYTES && piece[length] == UNWRITTEN)
        length--;
    return length;
}

static bool take_in_pieces(Fetch *fetch, size_t index, Error *err)
{
    Field *field = &fetch->fields[index];
    size_t terminator = field->c_type == SQL_C_CHAR;
    size_t piece = FIRST_PIECE_BYTES;

    field->whole.size = 0;
    for (;;) {
        char *end = buffer_reserve(&field->whole, piece);
        SQLLEN left = 0;

        memset(end + piece + 1 - UTF8_MAX_BYTES, UNWRITTEN, UTF8_MAX_BYTES);

        SQLRETURN status = SQLGetData(fetch->statement->handle, (SQLUSMALLINT)(index + 1),
                                      field->c_type, end, (SQLLEN)(piece + terminator), &left);

        if (status != SQL_NO_DATA && !SQL_SUCCEEDED(status))
            return statement_error(fetch->statement, err);
        if (left == SQL_NULL_DATA) {
            fetch->row[index] = (Value){0};
            return true;
        }
        if (left != SQL_NO_TOTAL && (size_t)left <= piece) {
            fetch->row[index] = (Value){field->whole.bytes, field->whole.size + (size_t)left};
            return true;
        }

        size_t got = terminator ? text_piece_length(end, piece) : piece;

        field->whole.size += got;
        piece = left == SQL_NO_TOTAL ? field->whole.size : (size_t)left - got;
        piece = MAX(piece, FIRST_PIECE_BYTES);
        progress_pulse();
    }
}

static bool take_row(Fetch *fetch, Error *err)
{
    for (size_t i = 0; i < fetch->statement->width; i++) {
        if (!take_in_pieces(fetch, i, err))
            return false;
    }
    return true;
}

bool statement_fetch(const Statement *statement, RowSink *into, Error *err)
{
    SCOPED(fetch_release) Fetch fetch = {.statement = statement, .fetched = 1};
    size_t row_bytes;
    SQLRETURN status;

    fetch.fields = arena_new(&fetch.arena, statement->width, sizeof *fetch.fields);
    fetch.row = arena_new(&fetch.arena, statement->width, sizeof *fetch.row);
    if (!measure(&fetch, &row_bytes, err))
        return false;

    bool in_arrays = row_bytes > 0;

    if (in_arrays && !bind_arrays(&fetch, MIN(ARRAY_BYTES / row_bytes + 1, ARRAY_MAX_ROWS), err))
        return false;
    while (SQL_SUCCEEDED(status = SQLFetch(statement->handle))) {
        for (size_t i = 0; i < fetch.fetched; i++) {
            bool taken = in_arrays ? take_from_arrays(&fetch, i, err) : take_row(&fetch, err);

            if (!taken || !into->put(into, fetch.row, err))
                return false;
        }
    }
    return status == SQL_NO_DATA || statement_error(statement, err);
}
