#include "tests/unit/unit.h"

#include "base/random.h"
#include "tasks/rows/value.h"
#include "tests/unit/tasks/csv_transcript.h"

static const CsvDialect usual = {",", '"', 0, false};
static const CsvDialect escaped = {"|", '"', '\\', false};
static const CsvDialect padded = {"~|~", '\'', 0, true};

/* With every scanner, and with the reads ending everywhere. */
static void assert_reads_as(Value text, CsvDialect dialect, const char *expected)
{
    static const size_t pieces[] = {1, 3, FINDER_BLOCK - 1, FINDER_BLOCK + 1, SIZE_MAX};
    size_t count;
    ByteFinder *const *finders = byte_finders(&count);

    for (size_t f = 0; f < count; f++) {
        for (size_t p = 0; p < COUNT_OF(pieces); p++) {
            SCOPED(buffer_release) Buffer found = {0};

            csv_transcribe(&found, text, dialect, finders[f], pieces[p]);
            assert_string_equal(buffer_text(&found), expected);
        }
    }
}

TEST(awkward_records_are_split_as_meant)
{
    assert_reads_as(value_of("a,\"\",\r\n\"x\r\ny\"\"\",5\" nail\rlast"), usual,
                    "1:[a]<>[]2:<x\r\ny\">[5\" nail]4:[last]");
    assert_reads_as(value_of("\\.\n\na,"), usual, "1:[\\.]2:[]3:[a][]");
    assert_reads_as(value_of("\"a\"b,c\n"), usual, "1:misquoted<a>[c]");
    assert_reads_as(value_of("a\\|b|\\N|c\\\nd|\"\\\"\\t\"\ne\\"), escaped,
                    "1:[a|b][\\N][c\nd]<\"\t>3:[e\\]");
    assert_reads_as(value_of("a~b~|~ 'c~|~' ~|~~|\n"), padded, "1:[a~b]<c~|~>[~|]");
}

TEST(an_unclosed_quote_names_the_line_where_it_opened)
{
    SCOPED(buffer_release) Buffer found = {0};

    csv_transcribe(&found, value_of("a\n\"b\nb\",\"c\nd\ne\n"), usual, byte_finder_fastest(), 2);
    assert_contains(buffer_text(&found), "1:[a]3:the quote that opens here is never closed");
}

TEST(a_row_past_the_limit_is_refused_without_reading_on)
{
    static const char *const starts[][2] = {{"\"", "not closed within"}, {"", "max_row_size"}};

    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        SCOPED(buffer_release) Buffer text = {0};
        SCOPED(csv_scanner_release) CsvScanner scanner = csv_scanner_new(usual);
        int64_t line;
        Error err;

        buffer_add_text(&text, starts[i][0]);
        while (text.size < 8 * MIB)
            buffer_add_text(&text, i == 0 ? "a line that never closes the quote\n"
                                          : "a line that never ends ");

        MemoryStream memory = memory_stream(text.bytes, text.size, SIZE_MAX);
        SCOPED(window_release) Window window = {.stream = &memory.stream, .limit = MIB};
        assert_false(csv_next(&scanner, &window, &line, &err));
        assert_contains(err.message, starts[i][1]);
        assert_true(memory.left > 4 * MIB);
    }
}

static void add_random_field(Random *random, CsvDialect dialect, Buffer *text, Buffer *expected,
                             int64_t *line)
{
    static const char *const bits[] = {
        "a", "\u00E9", "x,", "|", "~|~", "\"", "'", "\n", "\r\n", "\\", "0123456789abcdef"};
    SCOPED(buffer_release) Buffer value = {0};

    for (uint64_t count = random_below(random, random_below(random, 8) ? 4 : 40); count > 0;
         count--)
        buffer_add_text(&value, bits[random_below(random, COUNT_OF(bits))]);

    const char *content = buffer_text(&value);
    bool must_quote =
        strpbrk(content, dialect.delimiter) || strchr(content, '\n') || content[0] == dialect.quote;
    bool quotes = must_quote || random_below(random, 4) == 0;
    if (quotes)
        buffer_add_char(text, dialect.quote);
    for (const char *c = content; *c; c++) {
        if (*c == dialect.escape || (quotes && *c == dialect.quote))
            buffer_add_char(text, dialect.escape && random_below(random, 2) ? dialect.escape : *c);
        buffer_add_char(text, *c);
        *line += *c == '\n';
    }
    if (quotes)
        buffer_add_char(text, dialect.quote);
    buffer_printf(expected, quotes ? "<%s>" : "[%s]", content);
}

TEST(random_tables_come_back_as_they_were_written)
{
    const CsvDialect dialects[] = {usual, escaped, padded};

    for (uint64_t seed = 0; seed < 45; seed++) {
        CsvDialect dialect = dialects[seed % COUNT_OF(dialects)];
        SCOPED(buffer_release) Buffer text = {0};
        SCOPED(buffer_release) Buffer expected = {0};
        Random random = {seed};

        for (int64_t line = 1; line < 60; line++) {
            buffer_printf(&expected, "%" PRId64 ":", line);
            for (uint64_t fields = 1 + random_below(&random, 6); fields > 0; fields--) {
                add_random_field(&random, dialect, &text, &expected, &line);
                buffer_add_text(&text, fields > 1                 ? dialect.delimiter
                                       : random_below(&random, 2) ? "\n"
                                                                  : "\r\n");
            }
        }
        assert_reads_as((Value){text.bytes, text.size}, dialect, buffer_text(&expected));
    }
}

TEST(vector_scanners_find_what_the_scalar_one_does)
{
    size_t count;
    ByteFinder *const *finders = byte_finders(&count);
    Random random = {3};

    for (int round = 0; round < 2000; round++) {
        char block[FINDER_BLOCK];
        char wanted[FINDER_BYTES];

        for (size_t i = 0; i < sizeof block; i++)
            block[i] = (char)random_next(&random);
        for (size_t i = 0; i < sizeof wanted; i++)
            wanted[i] = block[random_below(&random, sizeof block)];
        for (size_t i = 1; i < count; i++)
            assert_int_equal(finders[i](block, wanted), finders[0](block, wanted));
    }
}

TEST(a_trailer_stays_hidden_however_the_reads_fall)
{
    static const char text[] = "one\r\n\r\ntwo\r\nTRL,2 \r\n\r\n";

    for (size_t piece = 1; piece < sizeof text; piece++) {
        MemoryStream memory = memory_stream(text, strlen(text), piece);
        SCOPED(window_release)
        Window window = {.stream = &memory.stream, .limit = MIB, .hides_last_line = true};
        Value line = value_of("");
        Error err;

        while (line.bytes)
            assert_true(window_next_line(&window, &line, &err));
        assert_int_equal(window.lines_passed, 3);
        assert_true(value_equal(window_last_line(&window), value_of("TRL,2")));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(awkward_records_are_split_as_meant),
        cmocka_unit_test(an_unclosed_quote_names_the_line_where_it_opened),
        cmocka_unit_test(a_row_past_the_limit_is_refused_without_reading_on),
        cmocka_unit_test(random_tables_come_back_as_they_were_written),
        cmocka_unit_test(vector_scanners_find_what_the_scalar_one_does),
        cmocka_unit_test(a_trailer_stays_hidden_however_the_reads_fall),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
