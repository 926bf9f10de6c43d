#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "tasks/rows/diff/row_log.h"
#include "tasks/rows/diff/sorter.h"
#include "tests/unit/tasks/reducer_rig.h"

#define KEYLESS "{\"name\": \"t\"}"

static Rig *diff_rig(void **state, const char *settings)
{
    rig_configure(*state, settings, LIST("id", "name"));
    return *state;
}

static int count_of(const char *text, const char *part)
{
    int count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static const char *index_path(Rig *rig, int load)
{
    return arena_printf(&rig->job.arena, "%s/t/load%d.index", rig->job.spec.baselines, load);
}

static void sort_random_records(Rig *rig, size_t run_records, size_t count, uint64_t spread)
{
    SCOPED(sorter_release) Sorter *sorter = sorter_new(rig->context.load_folder, run_records);
    SCOPED(memory_release) bool *seen = memory_new(count + 1, sizeof *seen);
    Random random = {count + spread};
    Record last = {0};
    size_t found = 0;

    for (size_t i = 0; i < count; i++)
        assert_true(sorter_add(sorter, &(Record){{random_below(&random, spread), i}}, &rig->err));
    assert_true(sorter_sort(sorter, &rig->err));
    for (const Record *record; (record = sorter_peek(sorter)); found++) {
        assert_true(record->word[0] > last.word[0] ||
                    (record->word[0] == last.word[0] && record->word[1] >= last.word[1]));
        assert_false(seen[record->word[1]]);
        seen[record->word[1]] = true;
        last = *record;
        assert_true(sorter_advance(sorter, &rig->err));
    }
    assert_int_equal(found, count);
}

TEST(sorts_through_any_number_of_runs)
{
    static const size_t counts[] = {0, 1, 63, 64, 65, 128, 1000, 9000};
    static const uint64_t spreads[] = {1, 7, 100000, UINT64_MAX};

    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        for (size_t k = 0; k < COUNT_OF(spreads); k++)
            sort_random_records(*state, 64, counts[i], spreads[k]);
    }
}

TEST(the_row_log_finds_rows_across_blocks)
{
    enum { ROWS = 12000, LARGE_ROW = 700, LARGE_WORDS = 300000, SMALL_WORDS = 40 };
    static const uint64_t wanted[] = {0, 1, 699, 700, 701, 2500, 11999};
    Rig *rig = *state;
    SCOPED(row_log_release) RowLog log = {.file.folder = rig->context.load_folder};
    SCOPED(memory_release) uint64_t *words = memory_new(LARGE_WORDS, sizeof *words);
    Random random = {1};

    for (uint64_t row = 0; row < ROWS; row++) {
        size_t count = row == LARGE_ROW ? LARGE_WORDS : SMALL_WORDS;

        for (size_t i = 0; i < count; i++)
            words[i] = i == 0 ? row : random_next(&random);
        assert_true(row_log_add(&log, words, count * sizeof *words, &rig->err));
    }
    assert_true(row_log_seal(&log, &rig->err));
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        const char *packed;

        assert_true(row_log_find(&log, wanted[i], &packed, &rig->err));
        assert_memory_equal(packed, &wanted[i], sizeof wanted[i]);
    }
}

TEST(emits_only_what_changed)
{
    Rig *rig = diff_rig(state, "{\"name\": \"t\", \"key\": [\"id\"]}");

    assert_int_equal(count_of(rig_load(rig, MODE_DIFF, LIST("1,a", "2,b", "3,c")), "\n"), 3);
    rig_publish(rig);

    const char *delta = rig_load(rig, MODE_DIFF, LIST("4,d", "2,B", "1,a"));

    assert_int_equal(count_of(delta, "~,~,"), 2);
    assert_int_equal(count_of(delta, ",I\n"), 2);
    assert_contains(delta, "4,d,");
    assert_contains(delta, "2,B,");
    assert_memory_equal(&rig->manifest.delta, (&(Delta){2, 3, 1, 1, 1}), sizeof(Delta));
    assert_string_equal(rig->manifest.base_load_id, "load1");
    assert_null(rig->manifest.note);
}

TEST(a_shrinking_duplicate_is_deleted_and_shipped_again)
{
    Rig *rig = diff_rig(state, KEYLESS);

    rig_load(rig, MODE_DIFF, LIST("1,a", "1,a", "1,a", "2,b"));
    rig_publish(rig);

    const char *delta = rig_load(rig, MODE_DIFF, LIST("1,a", "2,b", "1,a", "2,b"));

    assert_int_equal(count_of(delta, ",D\n"), 1);
    assert_int_equal(count_of(delta, "1,a,"), 2);
    assert_int_equal(count_of(delta, "2,b,"), 1);
    assert_memory_equal(&rig->manifest.delta, (&(Delta){3, 4, 1, 0, 1}), sizeof(Delta));
}

TEST(rows_that_look_alike_hash_apart)
{
    Rig *rig = diff_rig(state, KEYLESS);

    rig_load(rig, MODE_DIFF, LIST("ab,c", "x,", "~,y"));
    rig_publish(rig);
    rig_load(rig, MODE_DIFF, LIST("a,bc", "x,~", "y,~"));
    assert_int_equal(rig->manifest.delta.inserted, 3);
}

/* It is stored in targets and baselines, so it must not change without a new baseline format. */
TEST(the_hash_is_stable_and_ignores_the_order_of_columns)
{
    Rig *rig = diff_rig(state, KEYLESS);

    assert_string_equal(rig_load(rig, MODE_DIFF, LIST("1,a")),
                        "1,a,cef015cfabc1a93b7192677d46dafe46\n");
    rig_publish(rig);
    rig_configure(rig, KEYLESS, LIST("NAME", "id"));
    assert_string_equal(rig_load(rig, MODE_DIFF, LIST("a,1")), "");
}

static void expect_full_load(Rig *rig, const char *reason)
{
    assert_int_equal(count_of(rig_load(rig, MODE_DIFF, LIST("1,a")), "1,a,"), 1);
    assert_null(rig->manifest.base_load_id);
    assert_contains(rig->manifest.note, reason);
    rig_publish(rig);
}

static void change_byte(const char *path, long offset)
{
    FILE *file = fopen(path, "r+b");

    fseek(file, offset, SEEK_SET);
    int byte = fgetc(file);
    fseek(file, offset, SEEK_SET);
    fputc(byte + 1, file);
    fclose(file);
}

TEST(every_full_load_says_why)
{
    enum { FORMAT_AT = 8, SCHEMA_HASH_AT = 16, ENTRY_BYTES = 24, FILE_BYTES = 72 };
    Rig *rig = diff_rig(state, KEYLESS);

    rig_load(rig, MODE_DIFF, LIST("1,a"));
    rig_publish(rig);
    unlink(index_path(rig, rig->loads));
    expect_full_load(rig, "is missing");
    for (long offset = SCHEMA_HASH_AT; offset < FILE_BYTES; offset += 7) {
        change_byte(index_path(rig, rig->loads), offset);
        expect_full_load(rig, "is damaged");
    }
    assert_int_equal(truncate(index_path(rig, rig->loads), FILE_BYTES - ENTRY_BYTES), 0);
    expect_full_load(rig, "is damaged");
    rig->context.input.columns[0].type.kind = TYPE_INTEGER;
    expect_full_load(rig, "schema or the key has changed");

    change_byte(index_path(rig, rig->loads), FORMAT_AT);
    assert_false(rig_open(rig, MODE_DIFF));
    assert_contains(rig->err.message, "later version");
}

TEST(keeps_every_baseline_that_could_still_be_needed)
{
    Rig *rig = diff_rig(state, KEYLESS);

    for (int load = 1; load <= 4; load++) {
        rig_load(rig, MODE_DIFF, LIST("1,a"));
        if (load <= 2)
            rig_publish(rig);
    }
    assert_false(file_exists(index_path(rig, 1)));
    for (int load = 2; load <= 4; load++)
        assert_true(file_exists(index_path(rig, load)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(sorts_through_any_number_of_runs),
        RIG_TEST(the_row_log_finds_rows_across_blocks),
        RIG_TEST(emits_only_what_changed),
        RIG_TEST(a_shrinking_duplicate_is_deleted_and_shipped_again),
        RIG_TEST(rows_that_look_alike_hash_apart),
        RIG_TEST(the_hash_is_stable_and_ignores_the_order_of_columns),
        RIG_TEST(every_full_load_says_why),
        RIG_TEST(keeps_every_baseline_that_could_still_be_needed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
