/* The rows of the keys, and what is read by them. What `check` refuses is in e2e/test_settings.py.
 */
#include "base/document.h"
#include "base/settings/shape.h"
#include "tests/unit/unit.h"

static Arena arena;
static json_t *documents;

static int set_up(void **state)
{
    (void)state;
    documents = json_array();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    document_release(&documents);
    arena_release(&arena);
    return 0;
}

/* Single quotes stand for double ones. */
static json_t *json_of(const char *text)
{
    char *copy = arena_copy(&arena, text);

    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';

    json_t *json = json_loads(copy, 0, NULL);
    assert_non_null(json);
    json_array_append_new(documents, json);
    return json;
}

static const TableSettings *table_of(const char *text)
{
    const TableSettings *table;
    Error err;

    assert_true(table_settings_read(json_of(text), &arena, &table, &err));
    return table;
}

static void assert_rows_are_sound(const Shape *shape);

static void assert_row_is_sound(const Key *key)
{
    const Shape *shape = key->shape;
    Error err;

    if (key->fills.size && shape_size(shape) && key->fills.size != shape_size(shape))
        fail_msg("the member of %s is not of its shape's type", key->name);
    if (key->notes.size && key->notes.size != sizeof(bool))
        fail_msg("%s notes that it is set in something other than a bool", key->name);
    if (key->fallback && shape->kind != SHAPE_BLOCK) {
        const Key only[] = {{"key", shape, .fills = {0, key->fills.size}}, {0}};
        SCOPED(document_release) json_t *json = json_pack("{ss}", "key", key->fallback);

        if (!shape_read(BLOCK(only), json, &arena, arena_new(&arena, 1, key->fills.size), &err))
            fail_msg("the default of %s: %s", key->name, err.message);
    }
    assert_rows_are_sound(shape);
}

static void assert_rows_are_sound(const Shape *shape)
{
    for (const Key *key = shape->keys; key && key->name; key++)
        assert_row_is_sound(key);
    if (shape->item)
        assert_rows_are_sound(shape->item);
    if (shape->also)
        assert_rows_are_sound(shape->also);
}

TEST(every_row_fits_its_member_and_has_a_readable_default)
{
    assert_rows_are_sound(&table_block);
    assert_rows_are_sound(&connection_block);
}

TEST(defaults_are_told_apart_from_the_same_values_written_out)
{
    const TableSettings *bare = table_of("{'name': 'a'}");
    const TableSettings *full =
        table_of("{'key': [], 'validate-counts': {'min_rows': 0},"
                 " 'extract': {'delimiter': ',', 'trim': false, 'ready': {}}}");

    assert_string_equal(bare->extract.delimiter, full->extract.delimiter);
    assert_true(!bare->extract.has_delimiter && full->extract.has_delimiter);
    assert_true(!bare->extract.has_trim && full->extract.has_trim);
    assert_true(!bare->extract.ready.is_set && full->extract.ready.is_set);
    assert_true(!bare->validate.has_min_rows && full->validate.has_min_rows);
    assert_true(!bare->key.items && full->key.items && full->key.count == 0);
    assert_string_equal(bare->publish.table.name, "a");
    assert_int_equal(bare->extract.max_row_size, 128000000);
}

TEST(values_become_their_types)
{
    const TableSettings *table = table_of(
        "{'mode': 'changes', 'changes': {'time_unit': 'ns'}, 'days': ['mon-tue', 'sun'],"
        " 'columns': {'b': {'type': 'decimal(9,2)'}, 'a': {'max_bytes': '1kB', 'overflow': 'truncate'}},"
        " 'extract': {'format': 'jsonl', 'delimiter': 'tab', 'cursor': {'lookback': '90'}},"
        " 'validate-counts': {'unique': [['a'], ['a', 'b']], 'patterns': {'a': 'x+'},"
        "                     'dedupe': {'order_by': ['sold on DESC', 'b']}},"
        " 'publish': {'table': 'raw.a.b'}}");

    assert_int_equal(table->mode, MODE_CHANGES);
    assert_int_equal(table->changes.time_unit, EPOCH_UNIT_NS);
    assert_int_equal(table->days.items[0], 6);
    assert_int_equal(table->columns.items[0].type.scale, 2);
    assert_int_equal(table_column(table, "a").max_bytes, 1000);
    assert_int_equal(table_column(table, "a").overflow, OVERFLOW_TRUNCATE);
    assert_int_equal(table_column(table, "c").overflow, OVERFLOW_FAIL);
    assert_int_equal(table->extract.format, FILE_FORMAT_JSONL);
    assert_string_equal(table->extract.delimiter, "\t");
    assert_int_equal(table->extract.cursor.lookback.ms, 90000);
    assert_int_equal(table->extract.cursor.lookback.distance, 90);
    assert_string_equal(table->validate.unique.items[1].items[1], "b");
    assert_string_equal(table->validate.patterns.items[0].pattern, "x+");
    assert_string_equal(table->validate.dedupe.order_by.items[0].column, "sold on");
    assert_true(table->validate.dedupe.order_by.items[0].descends);
    assert_string_equal(table->publish.table.schema, "raw");
    assert_string_equal(table->publish.table.name, "a.b");
}

TEST(a_limit_is_a_count_or_a_share)
{
    ValidateSettings limits =
        table_of("{'validate-counts': {'max_shrink': '2.5%', 'max_growth': 0}}")->validate;

    assert_false(row_limit_is_exceeded(limits.max_shrink, 25, 1000));
    assert_true(row_limit_is_exceeded(limits.max_shrink, 26, 1000));
    assert_false(row_limit_is_exceeded(limits.max_growth, 0, 1000));
    assert_true(row_limit_is_exceeded(limits.max_growth, 1, 1000));
    assert_false(row_limit_is_exceeded(limits.dedupe.max, 1000, 1000));
}

TEST(stored_settings_open_unless_they_are_damaged)
{
    const TableSettings *table = table_of("{'extract': {'quote': 'ab'}}");
    Error err;

    assert_false(csv_settings_check(&table->extract, &err));
    assert_false(table_settings_read(json_of("{'extract': {'header': {}}}"), &arena, &table, &err));
    assert_contains(err.message, "extract: header: ");
}

/* The work whose hash differs between a table with these settings and one with none. */
static unsigned work_invalidated_by(const char *text)
{
    const json_t *connections = json_of("{'c': {'url': 'file:c'}}");
    const TableSettings *tables[] = {table_of("{}"), table_of(text)};
    uint64_t fingerprints[2][STEP_COUNT];
    unsigned work = 0;

    table_fingerprints(tables[0], connections, fingerprints[0]);
    table_fingerprints(tables[1], connections, fingerprints[1]);
    for (size_t step = 0; step < STEP_COUNT; step++)
        work |= (unsigned)(fingerprints[0][step] != fingerprints[1][step]) << step;
    if (strcmp(table_manifest_hash(tables[0], "", &arena),
               table_manifest_hash(tables[1], "", &arena)) != 0)
        work |= WORK_MANIFEST;
    if (strcmp(table_resume_hash(tables[0], "", &arena),
               table_resume_hash(tables[1], "", &arena)) != 0)
        work |= WORK_RESUME;
    return work;
}

/* The hashes' values are compared with the release's in e2e/test_releases.py. */
TEST(a_change_invalidates_only_what_depends_on_it)
{
    static const struct {
        const char *settings;
        unsigned work;
    } changes[] = {
        {"{'days': ['mon'], 'retries': 1, 'stage': {'parallel': 2, 'timeout': '1h'}}", 0},
        {"{'mode': 'diff'}", WORK_EXTRACT | WORK_MANIFEST | WORK_RESUME},
        {"{'key': ['id']}", WORK_EXTRACT | WORK_MANIFEST},
        {"{'extract': {'file': 'a'}}", WORK_EXTRACT | WORK_RESUME},
        {"{'extract': {'part_size': '1MB'}}", WORK_RESUME},
        {"{'transfer': {'to': 'c'}}", WORK_TRANSFER | WORK_STAGE},
        {"{'validate-counts': {'dedupe': {}}}", WORK_EXTRACT | WORK_VALIDATE | WORK_RESUME},
        {"{'publish': {'to': 'c'}}", WORK_EXTRACT | WORK_STAGE | WORK_PUBLISH},
        {"{'publish': {'group': 'g'}}", WORK_PUBLISH},
    };

    for (size_t i = 0; i < COUNT_OF(changes); i++)
        assert_int_equal(work_invalidated_by(changes[i].settings), changes[i].work);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_fits_its_member_and_has_a_readable_default),
        cmocka_unit_test(defaults_are_told_apart_from_the_same_values_written_out),
        cmocka_unit_test(values_become_their_types),
        cmocka_unit_test(a_limit_is_a_count_or_a_share),
        cmocka_unit_test(stored_settings_open_unless_they_are_damaged),
        cmocka_unit_test(a_change_invalidates_only_what_depends_on_it),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
