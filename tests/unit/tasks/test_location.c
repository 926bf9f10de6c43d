#include "tasks/location.h"
#include "tests/unit/unit.h"

static void assert_location(const char *scheme, const char *url, const char *expected)
{
    SCOPED(arena_release) Arena arena = {0};
    Connection connection = {.scheme = scheme, .url = url};

    assert_string_equal(connection_location(&arena, &connection), expected);
}

TEST(a_url_keeps_its_place_and_its_user)
{
    assert_location("postgresql", "postgres://etl:p@ss?x=1@db:5432/erp/",
                    "postgresql://etl@db:5432/erp");
    assert_location("postgresql", "postgresql:///erp?password=a@b&host=/run/pg&sslmode=require",
                    "postgresql:///erp host=/run/pg");
    assert_location("file", "file:drops/", "file:drops");
}

TEST(an_odbc_string_keeps_only_what_names_a_place)
{
    assert_location("odbc", "odbc:Driver={X};PWD={a}};Server=b};Server=db; UID=etl;Token=t;;Flag",
                    "odbc: server=db uid=etl");
    assert_location("odbc", "odbc:DSN=erp;PWD={never closed;UID=x", "odbc: dsn=erp");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_keeps_its_place_and_its_user),
        cmocka_unit_test(an_odbc_string_keeps_only_what_names_a_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
