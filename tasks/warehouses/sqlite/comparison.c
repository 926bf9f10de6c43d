#include "tasks/warehouses/sqlite/comparison.h"

#include "tasks/rows/normalise.h"
#include "tasks/sqlite/session.h"

static Value bytes_of(sqlite3_value *value)
{
    const char *bytes = sqlite3_value_blob(value);

    return (Value){bytes ? bytes : "", (size_t)sqlite3_value_bytes(value)};
}

static void return_text(sqlite3_context *call, Value text)
{
    sqlite3_result_text64(call, text.bytes, text.size, SQLITE_TRANSIENT, SQLITE_UTF8);
}

static Value base64_of(Value bytes, Buffer *scratch)
{
    Error impossible;

    value_normalise(&bytes, (ColumnType){.kind = TYPE_BYTES}, &(Spelling){.format = "raw"}, scratch,
                    &impossible);
    return bytes;
}

/* nightjar_text(value, kind). Whatever its type, a column may hold a value of any kind. A text in
 * place of bytes, or the reverse, is given as a text that base64 never is. */
static void text_function(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    TypeKind kind = (TypeKind)sqlite3_value_int(arguments[1]);
    int stored = sqlite3_value_type(arguments[0]);
    SCOPED(buffer_release) Buffer scratch = {0};
    Label number = {""};

    (void)count;
    if (stored == SQLITE_NULL)
        return;
    if (stored == SQLITE_FLOAT)
        number = float_shortest(sqlite3_value_double(arguments[0]));

    Value value = stored == SQLITE_FLOAT ? value_of(number.text) : bytes_of(arguments[0]);
    if ((stored == SQLITE_BLOB) != (kind == TYPE_BYTES)) {
        buffer_printf(&scratch, "a %s with SHA-256 %s", stored == SQLITE_BLOB ? "blob" : "text",
                      digest_of(value).text);
        value = (Value){scratch.bytes, scratch.size};
    } else if (kind == TYPE_BYTES) {
        value = base64_of(value, &scratch);
    } else {
        value = compared_text(value, stored == SQLITE_FLOAT ? TYPE_FLOAT : TYPE_TEXT, kind,
                              float_shortest, &scratch);
    }
    return_text(call, value);
}

static void digest_function(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    return_text(call, value_of(digest_of(bytes_of(arguments[0])).text));
}

/* The built-in sum fails when it overflows. */
static void add_to_sum(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    uint64_t *sum = sqlite3_aggregate_context(call, sizeof *sum);
    const char *digits = (const char *)sqlite3_value_text(arguments[0]);

    (void)count;
    if (!sum)
        sqlite3_result_error_nomem(call);
    else if (digits)
        *sum += digest_number(digits, SUMMED_DIGITS);
}

static void finish_sum(sqlite3_context *call)
{
    const uint64_t *sum = sqlite3_aggregate_context(call, 0);

    sqlite3_result_int64(call, sum ? (int64_t)*sum : 0);
}

bool sqlite_comparison_install(sqlite3 *db, Error *err)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;

    if (sqlite3_create_function(db, "nightjar_text", 2, flags, NULL, text_function, NULL, NULL) ||
        sqlite3_create_function(db, "nightjar_digest", 1, flags, NULL, digest_function, NULL,
                                NULL) ||
        sqlite3_create_function(db, "nightjar_sum", 1, flags, NULL, NULL, add_to_sum, finish_sum))
        return sqlite_error(db, err);
    return true;
}

static const char *text(Arena *arena, const char *value, const TableColumn *column, TypeKind kind)
{
    (void)column;
    return arena_printf(arena, "nightjar_text(%s, %d)", value, (int)kind);
}

const ComparisonDialect sqlite_comparison = {
    .text = text,
    .write_float = float_shortest,
    .byte_length = "length(CAST(%s AS BLOB))",
    .digest = "nightjar_digest(%s)",
    .sum_of_hex = "nightjar_sum(%s)",
    .evaluate_once = " LIMIT -1 OFFSET 0",
    .max_listed_keys = 250000,
    .keeps_given_kinds = true,
};
