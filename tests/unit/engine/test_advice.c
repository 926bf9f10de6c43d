#include "base/document.h"
#include "engine/state/report/advice.h"
#include "tests/unit/unit.h"

/* A table whose extract failed. */
typedef struct {
    const char *table;
    const char *error;
    const char *owner;
} Failed;

static json_t *groups_of(const Failed *failed, size_t count)
{
    SCOPED(document_release)
    json_t *run = json_pack("{ss ss s[] s{si}}", "dag", "night", "run", "2026-03-02", "tasks",
                            "task_counts", "failed", (int)count);

    for (size_t i = 0; i < count; i++)
        json_array_append_new(document_get(run, "tasks"),
                              json_pack("{ss+ ss ss ss ss? sn}", "id", failed[i].table, ".extract",
                                        "table", failed[i].table, "state", "failed", "error",
                                        failed[i].error, "owner", failed[i].owner, "runbook"));
    return advice_on_failures(run);
}

static const char *retry_of(const json_t *groups, size_t position)
{
    return document_text(json_array_get(groups, position), "retry", "");
}

TEST(one_outage_is_one_group_with_a_plain_retry)
{
    const Failed failed[] = {
        {"a", "cannot connect", NULL},
        {"b", "cannot connect", NULL},
        {"c", "cannot connect", NULL},
        {"d", "cannot connect", NULL},
    };
    SCOPED(document_release) json_t *groups = groups_of(failed, COUNT_OF(failed));

    assert_int_equal(json_array_size(groups), 1);
    assert_string_equal(retry_of(groups, 0), "nightjar retry night --date 2026-03-02");
}

TEST(a_few_missing_files_are_a_cause_each)
{
    const Failed failed[] = {
        {"claims", "claims.csv is missing", NULL},
        {"rates", "rates.csv is missing", NULL},
        {"rates_eu", "rates.csv is missing", NULL},
    };
    SCOPED(document_release) json_t *groups = groups_of(failed, COUNT_OF(failed));

    assert_int_equal(json_array_size(groups), 2);
    assert_contains(retry_of(groups, 0), "night claims.extract --date");
    assert_contains(retry_of(groups, 1), "night rates.extract rates_eu.extract --date");
}

TEST(what_follows_a_semicolon_tells_causes_apart)
{
    const Failed failed[] = {
        {"a", "export failed; disk is full", NULL},
        {"b", "export failed; disk is full", NULL},
        {"c", "export failed; disk is full", NULL},
        {"d", "export failed; password expired", NULL},
    };
    SCOPED(document_release) json_t *groups = groups_of(failed, COUNT_OF(failed));

    assert_int_equal(json_array_size(groups), 2);
    assert_contains(retry_of(groups, 1), "night d.extract --date");
}

TEST(the_name_does_not_split_an_outage_but_the_owner_does)
{
    const Failed failed[] = {
        {"claims", "claims.csv is missing", NULL},
        {"ledger", "ledger.csv is missing", "finance"},
        {"rates", "rates.csv is missing; similar names: rate.csv", NULL},
        {"quotes", "quotes.csv:3: not a number", NULL},
        {"s", "s.csv is missing", NULL},
        {"m", "m.csv is missing", NULL},
    };
    SCOPED(document_release) json_t *groups = groups_of(failed, COUNT_OF(failed));

    assert_int_equal(json_array_size(groups), 3);
    assert_contains(retry_of(groups, 0), "claims.extract rates.extract s.extract m.extract --date");
    assert_true(document_flag(json_array_get(groups, 0), "errors_differ", false));
    assert_contains(retry_of(groups, 1), "night ledger.extract --date");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_outage_is_one_group_with_a_plain_retry),
        cmocka_unit_test(a_few_missing_files_are_a_cause_each),
        cmocka_unit_test(what_follows_a_semicolon_tells_causes_apart),
        cmocka_unit_test(the_name_does_not_split_an_outage_but_the_owner_does),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
