#include "base/sensitive.h"

#include "base/error.h"
#include "tests/unit/unit.h"

static void assert_redacts(const char *text, const char *expected)
{
    SCOPED(buffer_release) Buffer redacted = {0};

    sensitive_redact(&redacted, text);
    assert_string_equal(buffer_text(&redacted), expected);
}

TEST(marks_survive_prefixes_and_cuts)
{
    char long_value[4000] = "";
    Error err;

    error_set(&err, ERROR_DATA, "%s is bad", sensitive_text("Ann" SENSITIVE_END " Lee").text);
    error_prefix(&err, "a.csv:2");
    assert_redacts(err.message, "a.csv:2: [redacted] is bad");
    assert_string_equal(sensitive_reveal(err.message), "a.csv:2: Ann Lee is bad");

    memset(long_value, 'x', sizeof long_value - 1);
    error_set(&err, ERROR_DATA, "the key %s is repeated", sensitive_text(long_value).text);
    assert_redacts(err.message, "the key [redacted]");
}

TEST(a_server_keeps_only_its_opening_words)
{
    static const char *const cases[][3] = {
        {"22P02", "invalid input syntax for type integer: \"Ann\"",
         "invalid input syntax for type integer: [redacted]"},
        {"22018", "Numeric value 'Ann Lee' is not recognized", "Numeric value [redacted]"},
        {"22003", "percentile value 5 is not between 0 and 1", "percentile value [redacted]"},
        {"HY000", "[Oracle][ODBC][Ora]ORA-20001: Ann", "[Oracle][ODBC][Ora]ORA-20001: [redacted]"},
        {"22P02", "Eingabe \u00bbAnn\u00ab", "Eingabe [redacted]"},
        {"22012", "division by zero", "division by zero"},
        {"42P01", "relation \"t\" does not exist", "relation \"t\" does not exist"},
        {"", "", ""},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_redacts(sensitive_sql_error(cases[i][0], cases[i][1]).text, cases[i][2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_survive_prefixes_and_cuts),
        cmocka_unit_test(a_server_keeps_only_its_opening_words),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
