#include "tasks/rows/changes/position.h"
#include "tasks/rows/changes/watermark.h"

#include "base/document.h"
#include "tasks/rows/value.h"
#include "tests/unit/unit.h"

static int compare(const char *first, const char *second)
{
    SCOPED(buffer_release) Buffer a = {0};
    SCOPED(buffer_release) Buffer b = {0};
    PositionForm form = {0};
    Error err;

    if (!position_add(&a, value_of(first), &form, &err) ||
        !position_add(&b, value_of(second), &form, &err))
        fail_msg("%s", err.message);
    return strcmp(buffer_text(&a), buffer_text(&b));
}

TEST(every_digit_counts)
{
    static const char *const ascending[][2] = {
        {"2026-03-01 10:00:00.1234560", "2026-03-01 11:00:00.1234567"},
        {"2026-03-01 10:00:00.1234567", "2026-03-01 11:00:00"},
        {"2026-03-01 10:00:00.123456", "2026-03-01 10:00:00.123456001"},
        {"2026-03-01T10:00:00.123456789Z", "2026-03-01T10:00:00.1234568Z"},
        {"2026-03-01 12:00:00.1234567+02:00", "2026-03-01 10:00:00.1234568+00:00"},
        {"10:00:00.1234560", "11:00:00.1234567"},
        {"09:59:59.9", "10:00:00"},
        {"[\"2026-03-01T10:00:00.5Z\", 1]", "[\"2026-03-01T10:00:01Z\", 0]"},
        {"007", "10"},
        {"0/0A", "0/B"},
        {"0-1-999", "0-1-1000"},
        {"1.7e+15", "1.71e+15"},
        {"999", "1e+3"},
        {"1E5", "1E6"},
    };

    for (size_t i = 0; i < COUNT_OF(ascending); i++) {
        if (compare(ascending[i][0], ascending[i][1]) >= 0)
            fail_msg("%s should come before %s", ascending[i][0], ascending[i][1]);
    }
    assert_int_equal(compare("1.50", "01.5"), 0);
    assert_int_equal(compare("7.0", "7"), 0);
    assert_int_equal(compare("2026-03-01 10:00:00.123456700", "2026-03-01T10:00:00.1234567Z"), 0);
}

TEST(what_cannot_be_compared_is_refused)
{
    static const char *const refusals[][3] = {
        {"2026-03-01 10:00:00", "1772359200", "cannot be compared"},
        {"2026-03-01 10:00:00", "2026-03-01 25:00:00", "cannot be compared"},
        {"2026-03-01", "2026-03-01 10:00:00", "cannot be compared"},
        {"0/FF", "256", "cannot be compared"},
        {"[1, 2]", "1/2", "cannot be compared"},
        {"[1, 2]", "[1, \"2026-03-01 10:00:00\"]", "cannot be compared"},
        {"1/2/3", "31/12/2025", "its day or its month"},
        {"1", "31-DEC-25 10.00.00", "its day or its month"},
    };

    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        SCOPED(buffer_release) Buffer position = {0};
        PositionForm form = {0};
        Error err;

        assert_true(position_add(&position, value_of(refusals[i][0]), &form, &err));
        assert_false(position_add(&position, value_of(refusals[i][1]), &form, &err));
        assert_contains(err.message, refusals[i][2]);
    }
}

/* What version 1 stored for a pair of columns. */
TEST(a_stored_position_keeps_its_place)
{
    static const char *const cases[][3] = {
        {"0017 00212 ", "7", "12"},
        {"0040019 0010 002FF ", "0019", "0/FF"},
        {"0192026-03-01 11:00:00.1234567 003100 ", "2026-03-01 11:00:00.1234567", "100"},
        {"0192026-03-01 11:00:00.1234567 +02:00 0011 ", "2026-03-01 11:00:00.1234567 +02:00", "1"},
        {"09225144396054775807 0011.50 ", "2026-03-01 10:00:00", "1.50"},
        {"000 0015 0202026-03-01T10:00:00Z 003a b ", "[null, 5, \"2026-03-01T10:00:00Z\"]", "a b"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_release) Buffer upgraded = {0};
        SCOPED(buffer_release) Buffer position = {0};
        Error err;

        position_upgrade(&upgraded, cases[i][0]);
        assert_true(position_add(&position, value_of(cases[i][1]), &(PositionForm){0}, &err));
        assert_true(position_add(&position, value_of(cases[i][2]), &(PositionForm){0}, &err));
        assert_string_equal(buffer_text(&upgraded), buffer_text(&position));
    }
}

TEST(a_time_cannot_follow_a_stored_number)
{
    SCOPED(document_release)
    json_t *stored = json_pack("{s{s[s] ss}}", "changes", "order_by", "at", "position", "0017 ");
    SCOPED(watermark_release) Watermark watermark = {0};
    Error err;

    watermark_open(&watermark, stored, (TextList){(const char *[]){"at"}, 1});
    assert_true(watermark_check(&watermark, value_of("0018 "), &err));
    assert_false(watermark_check(&watermark, value_of("09225144396054775807 "), &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_digit_counts),
        cmocka_unit_test(what_cannot_be_compared_is_refused),
        cmocka_unit_test(a_stored_position_keeps_its_place),
        cmocka_unit_test(a_time_cannot_follow_a_stored_number),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
