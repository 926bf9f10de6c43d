#include "tasks/sources/files/statements.h"

#include <inttypes.h>

#include "base/byte_order_mark.h"
#include "base/document.h"
#include "base/memory.h"
#include "base/text.h"
#include "tasks/rows/schema.h"
#include "tasks/rows/value.h"

enum { MAX_CONTROL_SIZE = MIB, MAX_SUMMED_DIGITS = 28 };

static const char *const captures[] = {"rows", "sum", "sha256", "date"};

bool statements_open(Statements *out, const ExtractSettings *extract, Error *err)
{
    out->extract = extract;
    out->trailer = (Voucher){.key = "extract.trailer", .settings = &extract->trailer};
    out->control = (Voucher){.key = "extract.control", .settings = &extract->control};
    if (!pattern_compile(&out->trailer.pattern, extract->trailer.match, "extract.trailer.match", 0,
                         err) ||
        !pattern_compile(&out->control.pattern, extract->control.match, "extract.control.match",
                         PCRE2_MULTILINE, err))
        return false;
    if (extract->trailer.is_set && !out->trailer.pattern.code)
        return error_set(err, ERROR_CONFIG, "extract.trailer needs a `match`");
    if (!extract->control.file != !out->control.pattern.code)
        return error_set(err, ERROR_CONFIG, "extract.control needs both `file` and `match`");
    return true;
}

static const Column *only_column_of(Schema schema, TypeKind kind)
{
    const Column *found = NULL;

    for (const Column *column = schema.columns; column < schema.columns + schema.count; column++) {
        if (column->type.kind == kind && found)
            return NULL;
        found = column->type.kind == kind ? column : found;
    }
    return found;
}

static bool choose_column(Voucher *voucher, Schema schema, Error *err)
{
    const char *name = voucher->settings->column;

    if (!pattern_has_group(&voucher->pattern, "sum"))
        return true;
    voucher->summed = name ? schema_column(schema, name) : only_column_of(schema, TYPE_DECIMAL);

    const ColumnType *type = voucher->summed ? &voucher->summed->type : NULL;
    if (!type ||
        (type->kind != TYPE_INTEGER &&
         (type->kind != TYPE_DECIMAL || type->precision == 0 || type->scale >= MAX_SUMMED_DIGITS)))
        return error_set(err, ERROR_CONFIG,
                         "%s captures a sum, so %s.column must name the integer or decimal(p,s) "
                         "column that it totals",
                         voucher->key, voucher->key);
    voucher->summed_index = (size_t)(voucher->summed - schema.columns);
    return true;
}

bool statements_choose_columns(Statements *statements, const Source *source, Error *err)
{
    statements->spelling = source->spelling;
    if (source->spelling.seen_decimal_mark)
        statements->spelling.seen_decimal_mark = &statements->seen_decimal_mark;
    return choose_column(&statements->trailer, source->schema, err) &&
           choose_column(&statements->control, source->schema, err);
}

/* A value that cannot be read adds nothing. If the sender counted it, the claim then fails. */
static Sum share_of(Statements *statements, const Voucher *voucher, const Value *row)
{
    Value value = row[voucher->summed_index];
    ColumnType type = {TYPE_DECIMAL, MAX_SUMMED_DIGITS, voucher->summed->type.scale};
    Error ignored;

    if (!value.bytes || value_is_absent(value))
        return 0;
    statements->seen_decimal_mark = 0;
    if (!value_normalise(&value, type, &statements->spelling, &statements->scratch, &ignored))
        return 0;
    return value.bytes ? sum_of_digits(value) : 0;
}

void findings_add(Findings *findings, Statements *statements, const Value *row)
{
    findings->rows++;
    if (row && statements->trailer.summed)
        findings->trailer_sum += share_of(statements, &statements->trailer, row);
    if (row && statements->control.summed)
        findings->control_sum += share_of(statements, &statements->control, row);
}

void findings_save(const Findings *findings, json_t *facts)
{
    json_object_set_new(facts, "rows", json_integer(findings->rows));
    json_object_set_new(facts, "trailer_sum", json_string(sum_text(findings->trailer_sum).text));
    json_object_set_new(facts, "control_sum", json_string(sum_text(findings->control_sum).text));
}

Findings findings_restore(const json_t *facts)
{
    return (Findings){
        .rows = document_integer(facts, "rows", 0),
        .trailer_sum = sum_of_digits(value_of(document_text(facts, "trailer_sum", "0"))),
        .control_sum = sum_of_digits(value_of(document_text(facts, "control_sum", "0"))),
    };
}

/* Of the pattern's latest match. */
static json_t *statement_new(const Pattern *pattern, const char *file, int64_t line)
{
    SCOPED(memory_release) char *where = memory_printf("%s:%" PRId64, file, line);
    json_t *statement = json_pack("{so}", "where", document_new_text(where));

    for (size_t i = 0; i < COUNT_OF(captures); i++) {
        Value text = pattern_group(pattern, captures[i]);

        if (text.bytes)
            json_object_set_new(statement, captures[i], json_stringn(text.bytes, text.size));
    }
    return statement;
}

/* A row that only contains what the pattern asks for is not a trailer. */
static bool matches_from_start(Pattern *pattern, Value line)
{
    return pattern_matches(pattern, line) && pcre2_get_startchar(pattern->match) == 0;
}

bool statements_read_trailer(Statements *statements, const FileReader *reader, json_t *facts,
                             Error *err)
{
    Pattern *pattern = &statements->trailer.pattern;
    int64_t number = reader->records->number;
    Value line = reader->records->shown;

    if (!pattern->code)
        return true;
    if (!matches_from_start(pattern, line))
        return error_set(err, ERROR_DATA,
                         "%s:%" PRId64
                         ": the trailer is missing, so the file may be cut short: its "
                         "last line is %s, and extract.trailer.match is %s",
                         reader->name, number, value_excerpt(line).text, pattern->text);
    json_object_set_new(facts, "trailer", statement_new(pattern, reader->name, number));
    return true;
}

static bool read_small_file(Store *store, const char *name, Buffer *into, Error *err)
{
    SCOPED(store_reader_release) StoreReader *reader = NULL;
    size_t size = 1;

    if (!store_read(store, name, 0, &reader, err))
        return false;
    for (; size > 0 && into->size <= MAX_CONTROL_SIZE; into->size += size)
        if (!store_reader_read(reader, buffer_reserve(into, MAX_CONTROL_SIZE), MAX_CONTROL_SIZE,
                               &size, err))
            return false;
    return size == 0 || error_set(err, ERROR_DATA, "%s is too large for a control file: over %s",
                                  name, units_size(MAX_CONTROL_SIZE).text);
}

bool statements_read_control(Statements *statements, Store *store, const char *name, json_t **out,
                             Error *err)
{
    Pattern *pattern = &statements->control.pattern;
    SCOPED(buffer_release) Buffer content = {0};
    int64_t line = 1;

    if (!read_small_file(store, name, &content, err))
        return false;

    size_t mark = byte_order_mark_size(content.bytes, content.size);
    Value text = {content.bytes + mark, content.size - mark};
    if (!pattern_matches(pattern, text))
        return error_set(err, ERROR_DATA,
                         "%s holds %s, in which extract.control.match, %s, finds nothing", name,
                         value_excerpt(text).text, pattern->text);
    for (size_t i = 0; i < pcre2_get_startchar(pattern->match); i++)
        line += text.bytes[i] == '\n';
    *out = statement_new(pattern, name, line);
    return true;
}

void statements_release(Statements *statements)
{
    pattern_release(&statements->trailer.pattern);
    pattern_release(&statements->control.pattern);
    buffer_release(&statements->scratch);
}
