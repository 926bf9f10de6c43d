/* The checks of how files are found and read. */
#include <string.h>

#include "base/settings/checks.h"
#include "base/text.h"

bool table_reads_csv(const TableSettings *table)
{
    const ExtractSettings *extract = &table->extract;

    if (!table_reads_files(table))
        return false;
    if (extract->format != FILE_FORMAT_BY_NAME)
        return extract->format == FILE_FORMAT_CSV;

    /* Without `changes`, no other format can be read. */
    return !table->changes.is_set ||
           (extract->file && !extract->filter && text_ends_with(extract->file, ".csv"));
}

static bool is_one_character(const char *key, const char *text, Error *err)
{
    return (strlen(text) <= 1 && !strpbrk(text, "\r\n")) ||
           error_set(err, ERROR_CONFIG, "%s must be one ASCII character, or none", key);
}

static bool refuse_delimiter(Error *err)
{
    return error_set(err, ERROR_CONFIG,
                     "extract.delimiter must not be empty, a line break, the quote or the escape");
}

static bool is_sound_delimiter(const ExtractSettings *extract, Error *err)
{
    char first = extract->delimiter[0];

    if (!first || strpbrk(extract->delimiter, "\r\n") || first == extract->quote[0] ||
        first == extract->escape[0])
        return refuse_delimiter(err);
    return true;
}

static bool marks_differ(const ExtractSettings *extract, Error *err)
{
    return !extract->thousands_mark || !extract->decimal_mark[0] ||
           extract->thousands_mark[0] != extract->decimal_mark[0] ||
           error_set(err, ERROR_CONFIG, "extract.thousands_mark must differ from decimal_mark");
}

bool csv_settings_check(const ExtractSettings *extract, Error *err)
{
    return is_one_character("extract.quote", extract->quote, err) &&
           is_one_character("extract.escape", extract->escape, err) &&
           is_sound_delimiter(extract, err) &&
           is_one_character("extract.decimal_mark", extract->decimal_mark, err) &&
           marks_differ(extract, err);
}

bool check_delimiter(const Setting *setting, Error *err)
{
    return !table_reads_csv(setting->table) || is_sound_delimiter(setting->owner, err);
}

bool check_quoting_character(const Setting *setting, Error *err)
{
    const ExtractSettings *extract = setting->owner;
    const char *character = *(const char *const *)setting->value;

    if (!table_reads_csv(setting->table))
        return true;
    if (!extract->has_delimiter && text_equal(character, extract->delimiter))
        return refuse_delimiter(err);
    return is_one_character(setting->key, character, err);
}

bool check_decimal_mark(const Setting *setting, Error *err)
{
    return !table_reads_csv(setting->table) ||
           is_one_character(setting->key, setting->table->extract.decimal_mark, err);
}

bool check_thousands_mark(const Setting *setting, Error *err)
{
    return !table_reads_csv(setting->table) || marks_differ(setting->owner, err);
}

bool json_lines_settings_check(const TableSettings *table, Error *err)
{
    return table->changes.is_set ||
           error_set(err, ERROR_CONFIG,
                     "JSON Lines are read only with mode: changes; if the file is delimited text, "
                     "set extract.format: csv");
}

bool check_file_format(const Setting *setting, Error *err)
{
    const TableSettings *table = setting->table;

    return !table_reads_files(table) || table->extract.format != FILE_FORMAT_JSONL ||
           json_lines_settings_check(table, err);
}

bool check_min_files(const Setting *setting, Error *err)
{
    const ExtractSettings *extract = setting->owner;

    return extract->min_files <= 1 || !extract->file || strpbrk(extract->file, GLOB_WILDCARDS) ||
           error_set(err, ERROR_CONFIG,
                     "extract.min_files is more than the one file that %s can name; put a wildcard "
                     "in extract.file",
                     extract->file);
}

bool check_max_row_size(const Setting *setting, Error *err)
{
    return !table_reads_files(setting->table) || setting->table->extract.max_row_size > 0 ||
           error_set(err, ERROR_CONFIG,
                     "no row fits in an extract.max_row_size of 0; give a size such as 1GB");
}
