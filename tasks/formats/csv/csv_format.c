/* Delimited text, in the dialect that a table's settings describe. */
#include <stdlib.h>

#include "base/byte_order_mark.h"
#include "base/document.h"
#include "base/memory.h"
#include "base/text.h"
#include "tasks/formats/csv/header.h"
#include "tasks/rows/value.h"

typedef enum { EMPTY_ROWS_USUAL, EMPTY_ROWS_SKIP, EMPTY_ROWS_KEEP } EmptyRows;

typedef struct {
    TextReader text;
    CsvScanner scanner;
    CsvHeader header;
    Value *row;

    bool trims;
    bool empty_is_null;
    EmptyRows empty_rows;
    Value absent;            /* The word with which a change leaves a column alone, or NULL. */
    size_t shortest_literal; /* A field this long stands for neither NULL nor absence. */
    int64_t filled_offset;   /* Of a byte that is not blank, and was ahead when last looked for. */
} CsvReader;

static const char *character_named(const char *text)
{
    static const char *const names[][2] = {
        {"comma", ","}, {"tab", "\t"},  {"pipe", "|"},       {"semicolon", ";"},
        {"\\t", "\t"},  {"space", " "}, {"backslash", "\\"}, {"none", ""},
    };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(text, names[i][0]))
            return names[i][1];
    return text;
}

static bool read_character(const json_t *table, const char *path, const char *fallback, char *out,
                           Error *err)
{
    const char *text = character_named(document_text(table, path, fallback));

    *out = text[0];
    return (strlen(text) <= 1 && !is_line_break(*out)) ||
           error_set(err, ERROR_CONFIG, "%s must be one ASCII character, or none", path);
}

static bool read_dialect(const json_t *table, CsvDialect *out, Error *err)
{
    *out = (CsvDialect){
        .delimiter = character_named(document_text(table, "extract.delimiter", ",")),
        .quotes_may_be_padded = document_flag(table, "extract.trim", false),
    };
    if (!read_character(table, "extract.quote", "\"", &out->quote, err) ||
        !read_character(table, "extract.escape", "", &out->escape, err))
        return false;
    if (!out->delimiter[0] || strpbrk(out->delimiter, "\r\n") || out->delimiter[0] == out->quote ||
        out->delimiter[0] == out->escape)
        return error_set(
            err, ERROR_CONFIG,
            "extract.delimiter must not be empty, a line break, the quote or the escape");
    return true;
}

static ValueList read_null_values(const RecordInput *input)
{
    json_t *list = document_get(input->table, "extract.null_values");
    Value *values = arena_new(input->arena, json_array_size(list), sizeof *values);
    ValueList words = {values, 0};
    size_t i;
    json_t *item;

    json_array_foreach (list, i, item)
        if (json_is_string(item))
            values[words.count++] = value_of(json_string_value(item));
    return words;
}

static bool read_settings(CsvReader *csv, const RecordInput *input, Error *err)
{
    const json_t *table = input->table;
    const char *empty_rows = document_text(table, "extract.empty_rows", NULL);
    const char *thousands_mark = document_text(table, "extract.thousands_mark", NULL);
    Spelling *spelling = &csv->text.reader.spelling;

    csv->trims = document_flag(table, "extract.trim", false);
    csv->empty_is_null = document_flag(table, "extract.empty_is_null", true);
    csv->absent = value_of(document_text(table, "changes.absent", NULL));
    if (empty_rows)
        csv->empty_rows = text_equal(empty_rows, "keep") ? EMPTY_ROWS_KEEP : EMPTY_ROWS_SKIP;
    *spelling = (Spelling){
        .thousands_mark = character_named(thousands_mark),
        .seen_decimal_mark = arena_new(input->arena, 1, 1),
        .blank_is_null = true,
        .null_values = read_null_values(input),
    };
    csv->shortest_literal = csv->absent.size + 1;
    for (size_t i = 0; i < spelling->null_values.count; i++)
        csv->shortest_literal =
            MAX(csv->shortest_literal, spelling->null_values.values[i].size + 1);
    if (!read_character(table, "extract.decimal_mark", "", &spelling->decimal_mark, err))
        return false;
    return !thousands_mark || !spelling->decimal_mark ||
           spelling->thousands_mark[0] != spelling->decimal_mark ||
           error_set(err, ERROR_CONFIG,
                     "extract.decimal_mark and extract.thousands_mark must differ");
}

static bool csv_open(const RecordInput *input, RecordReader **out, Error *err)
{
    CsvReader *csv = memory_new(1, sizeof *csv);
    CsvDialect dialect;

    *out = &csv->text.reader;
    if (!text_reader_open(&csv->text, input, err) || !read_dialect(input->table, &dialect, err) ||
        !read_settings(csv, input, err))
        return false;
    csv->scanner = csv_scanner_new(dialect);
    if (!csv_header_read(&csv->text, &csv->scanner, document_get(input->table, "extract.delimiter"),
                         &csv->header, err))
        return false;
    if (csv->header.is_spaced && !document_get(input->table, "extract.trim"))
        csv->text.reader.remarks.warning =
            "its header has a space after each delimiter, and text keeps any such space; set extract.trim to true or false";
    csv->text.reader.first_number = csv->text.window.lines_passed + 1;
    csv->text.reader.schema = csv->header.schema;
    csv->text.reader.row = csv->row = memory_new(csv->header.schema.count, sizeof *csv->row);
    return true;
}

static bool is_all_blank(Value text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!is_blank(text.bytes[i]))
            return false;
    return true;
}

static bool is_empty_record(const CsvRecord *record)
{
    for (size_t i = 0; i < MIN(record->count, CSV_MAX_FIELDS); i++)
        if (record->fields[i].is_quoted || !is_all_blank(record->fields[i].text))
            return false;
    return true;
}

/* Whether anything but blanks is still to come. It leaves the latest record stale. */
static bool has_more(CsvReader *csv, bool *more, Error *err)
{
    Window *window = &csv->text.window;

    while (csv->filled_offset < window_offset(window)) {
        const char *at = window->at;

        while (at < window->end && is_blank(*at))
            at++;
        if (at < window->end)
            csv->filled_offset = window_offset(window) + (at - window->at);
        else if (window->ended)
            csv->filled_offset = INT64_MAX;
        else if (!window_advance(window, err))
            return false;
    }
    *more = csv->filled_offset != INT64_MAX;
    return true;
}

/* With one column, an empty line is how a NULL is written. Those at the end are an editor's. */
static bool keeps_empty_line(CsvReader *csv, bool *keeps, Error *err)
{
    CsvRecord *record = &csv->scanner.record;
    Buffer *copy = &csv->scanner.decoded;

    *keeps = csv->empty_rows == EMPTY_ROWS_KEEP;
    if (csv->empty_rows != EMPTY_ROWS_USUAL)
        return true;
    buffer_add(copy, record->text.bytes, record->text.size);
    record->text = record->fields[0].text = (Value){buffer_text(copy), copy->size};
    return has_more(csv, keeps, err);
}

static bool next_record(CsvReader *csv, Error *err)
{
    const CsvRecord *record = &csv->scanner.record;

    while (csv_next(&csv->scanner, &csv->text.window, &csv->text.reader.number, err)) {
        if (!record->text.bytes || !is_empty_record(record))
            return true;

        bool could_be_row = record->count == csv->header.field_count;
        bool keeps = could_be_row && csv->empty_rows == EMPTY_ROWS_KEEP;
        if (could_be_row && record->count == 1 && !keeps_empty_line(csv, &keeps, err))
            return false;
        if (keeps)
            return true;
        csv->text.reader.remarks.empty_rows += could_be_row && csv->empty_rows == EMPTY_ROWS_USUAL;
    }
    return false;
}

static Value interpret(CsvReader *csv, const CsvField *field)
{
    CsvField meant = *field;

    if (csv->trims) {
        meant.text = value_trim(field->text);
        csv->text.reader.remarks.trimmed_values += meant.text.size < field->text.size;
    }
    if (!field->is_quoted) {
        if (csv->absent.bytes && value_equal(meant.text, csv->absent))
            return VALUE_ABSENT;
        if ((meant.text.size == 0 && csv->empty_is_null) ||
            value_is_listed(meant.text, csv->text.reader.spelling.null_values))
            return (Value){0};
    }
    return csv_field_value(&csv->scanner, &meant);
}

static inline Value field_value(CsvReader *csv, const CsvField *field)
{
    bool is_literal =
        !csv->trims && !field->is_encoded && field->text.size >= csv->shortest_literal;

    return is_literal ? field->text : interpret(csv, field);
}

static const char *field_label(const CsvReader *csv, size_t index)
{
    const char *name = index < csv->header.field_count ? csv->header.field_names[index] : NULL;

    return name ? name : "(unnamed)";
}

static bool refuse_field_count(const CsvReader *csv, Error *err)
{
    size_t count = csv->scanner.record.count;
    size_t wanted = csv->header.field_count;

    if (count > wanted)
        return error_set(
            err, ERROR_DATA,
            "the row has %zu fields, not %zu: a value that holds the delimiter must be "
            "quoted; see extract.delimiter, quote, escape, trim and skip_lines",
            count, wanted);
    return error_set(err, ERROR_DATA,
                     "the row has %zu field%s, not %zu, and ends before column %s; if it is a "
                     "trailer, set extract.trailer",
                     count, text_plural((int64_t)count), wanted, field_label(csv, count));
}

static bool repeats_header(const CsvHeader *header, Value text)
{
    size_t mark = byte_order_mark_size(text.bytes, text.size);

    return header->field_count > 1 && header->text.bytes &&
           value_equal((Value){text.bytes + mark, text.size - mark}, header->text);
}

static bool make_row(CsvReader *csv, Error *err)
{
    const CsvRecord *record = &csv->scanner.record;
    const CsvHeader *header = &csv->header;
    Value *next = csv->row;

    if (record->misquoted)
        return error_set(
            err, ERROR_DATA,
            "column %s: the value goes on after its closing quote; a quote within quotes "
            "must be doubled, unless extract.escape or extract.quote says otherwise",
            field_label(csv, record->misquoted - 1));
    if (record->count != header->field_count)
        return refuse_field_count(csv, err);
    if (repeats_header(header, record->text))
        return error_set(err, ERROR_DATA, "the header is repeated, as when files are joined");

    for (size_t i = 0; i < record->count; i++) {
        if (header->field_names[i])
            *next++ = field_value(csv, &record->fields[i]);
        else if (!is_all_blank(record->fields[i].text))
            return error_set(
                err, ERROR_DATA,
                "field %zu holds %s, but the header gives it no name; if the header is "
                "further down, set extract.skip_lines",
                i + 1, value_excerpt(record->fields[i].text).text);
    }
    return true;
}

static bool csv_next_row(RecordReader *reader, RecordKind *kind, Error *err)
{
    CsvReader *csv = (CsvReader *)reader;
    const CsvRecord *record = &csv->scanner.record;

    if (!next_record(csv, err))
        return false;
    reader->shown = record->text;
    *kind = !record->text.bytes ? RECORD_END : make_row(csv, err) ? RECORD_ROW : RECORD_BAD;

    /* A stray quote may have swallowed whole rows, so this is not one bad row to set aside. */
    if (record->misquoted && record->line_breaks - record->line_breaks_before_quote > 1) {
        reader->number += record->line_breaks_before_quote;
        return error_prefix(err, "the quote that opens here is not closed where its value ends");
    }
    return true;
}

static void csv_close(RecordReader *reader)
{
    CsvReader *csv = (CsvReader *)reader;

    text_reader_release(&csv->text);
    csv_scanner_release(&csv->scanner);
    free(csv->row);
    free(csv);
}

const RecordFormat csv_format = {
    .name = "csv",
    .extensions = (const char *const[]){".csv", NULL},
    .open = csv_open,
    .next = csv_next_row,
    .finish = text_reader_finish,
    .close = csv_close,
    .bookmark = text_reader_bookmark,
    .resume = text_reader_resume,
};
