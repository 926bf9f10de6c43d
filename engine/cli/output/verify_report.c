#include "engine/cli/output/verify_report.h"

#include <stdio.h>

#include "base/document.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

enum { MOST_COLUMNS_SHOWN = 8 };

/* As JSON writes it, so that no value can pass for NULL or command the terminal. */
static void print_value(const json_t *value)
{
    SCOPED(memory_release) char *quoted = json_dumps(value, JSON_ENCODE_ANY);

    fputs(json_is_null(value) ? "NULL" : quoted, stdout);
}

static void print_key(json_t *key)
{
    size_t shown = 0;
    const char *name;
    json_t *value;

    if (!key)
        fputs("[redacted]", stdout);
    json_object_foreach (key, name, value) {
        if (shown == MOST_COLUMNS_SHOWN) {
            fputs(", ...", stdout);
            return;
        }
        printf("%s%s = ", shown++ > 0 ? ", " : "", name);
        print_value(value);
    }
}

static void print_changes(const json_t *columns)
{
    for (size_t i = 0; i < MIN(json_array_size(columns), MOST_COLUMNS_SHOWN); i++) {
        const json_t *column = json_array_get(columns, i);

        printf("%s%s ", i > 0 ? "; " : ": ", document_text(column, "name", ""));
        if (!json_object_get(column, "source")) {
            fputs("differs", stdout);
            continue;
        }
        fputs("is ", stdout);
        print_value(json_object_get(column, "target"));
        fputs(", not ", stdout);
        print_value(json_object_get(column, "source"));
    }
    if (json_array_size(columns) > MOST_COLUMNS_SHOWN)
        fputs("; ...", stdout);
}

static void print_example(const json_t *example)
{
    int64_t in_source = document_integer(example, "source_rows", 0);
    int64_t in_target = document_integer(example, "target_rows", 0);

    printf("  %-8s ", document_text(example, "kind", ""));
    print_key(json_object_get(example, "key"));
    if (in_source > 1 || in_target > 1)
        printf(" (%s in the target, not %s)", units_count(in_target).text,
               units_count(in_source).text);
    print_changes(json_object_get(example, "columns"));
    putchar('\n');
}

static Label count_of(const json_t *table, const char *name)
{
    return units_count(document_integer(table, name, 0));
}

static void print_differences(const json_t *table)
{
    static const char *const kinds[] = {"missing", "extra", "changed"};
    const json_t *examples = json_object_get(table, "examples");
    int64_t duplicates = document_integer(table, "duplicates", 0);

    printf("differs from %s: %s missing, %s extra", document_text(table, "compared_with", ""),
           count_of(table, "missing").text, count_of(table, "extra").text);
    if (duplicates > 0)
        printf(" (%s duplicate%s)", units_count(duplicates).text, text_plural(duplicates));
    printf(", %s changed, of %s in the target\n", count_of(table, "changed").text,
           count_of(table, "target_rows").text);
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        for (size_t i = 0; i < json_array_size(examples); i++) {
            if (text_equal(document_text(json_array_get(examples, i), "kind", ""), kinds[kind]))
                print_example(json_array_get(examples, i));
        }
    }
}

static void print_each(const char *heading, const json_t *texts)
{
    for (size_t i = 0; i < json_array_size(texts); i++)
        printf("  %s%s\n", heading, json_string_value(json_array_get(texts, i)));
}

void verify_report_print(const json_t *table)
{
    const char *result = document_text(table, "result", "");
    const char *reason = document_text(table, "reason", NULL);
    const char *repair = document_text(table, "repair", NULL);
    int64_t rows = document_integer(table, "source_rows", 0);

    printf("%s: ", document_text(table, "name", ""));
    if (reason)
        printf("%s: %s\n", result, reason);
    else if (text_equal(result, "equal"))
        printf("equal to %s: %s row%s\n", document_text(table, "compared_with", ""),
               units_count(rows).text, text_plural(rows));
    else
        print_differences(table);
    print_each("the target lacks the column ", json_object_get(table, "missing_columns"));
    print_each("not judged: ", json_object_get(table, "notes"));
    if (repair)
        printf("  to load it again: %s\n", repair);
}
