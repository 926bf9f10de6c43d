/* What every store must do. Alone this tests a local folder; test_stores.py runs it against each
 * other driver, by putting a connection to an empty place in NIGHTJAR_TEST_CONNECTION. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/document.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "tasks/stores/reader.h"
#include "tasks/stores/upload.h"
#include "tests/unit/unit.h"

/* More than S3's smallest chunk, and a multiple of nothing. */
enum { LARGE = 5 * MIB + 4099 };

static char scratch[] = "/tmp/nightjar-store-XXXXXX";
static Arena arena;
static Connection connection;
static Store *store;
static Error err;

#define assert_done(call)                                                                          \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s", err.message);                                                           \
    } while (0)

static int open_store(void **state)
{
    const char *given = getenv("NIGHTJAR_TEST_CONNECTION");
    const char *folder = arena_printf(&arena, "file:%s/store", mkdtemp(scratch));

    (void)state;
    connection.name = "tested";
    connection.settings = given ? json_loads(given, 0, NULL) : json_pack("{ss}", "url", folder);
    assert_true(connection_settings_read(connection.settings, &arena, &connection.parsed, &err));
    connection.url = connection.parsed.url;
    connection.scheme = arena_copy_bytes(&arena, connection.url, strcspn(connection.url, ":"));
    assert_done(store_open(&connection, &store, &err));
    return 0;
}

static int close_store(void **state)
{
    (void)state;
    store_release(&store);
    json_decref(connection.settings);
    arena_release(&arena);
    return !path_remove(scratch, &err);
}

static Upload prepare(const char *name, const void *bytes, size_t size)
{
    Upload upload = {
        .name = name,
        .path = arena_printf(&arena, "%s/local", scratch),
        .bytes = (int64_t)size,
        .crc32c = crc32c_extend(0, bytes, size),
        .note_path = arena_printf(&arena, "%s/note", scratch),
    };

    assert_done(file_replace(upload.path, bytes, size, WRITE_VISIBLE, &err));
    return upload;
}

static void put(const char *name, const char *text)
{
    Upload upload = prepare(name, text, strlen(text));

    assert_done(store_put(store, &upload, &err));
}

static StoreObject object_named(const char *name)
{
    StoreObject object;

    assert_done(store_stat(store, &arena, name, &object, &err));
    return object;
}

static void assert_rest(StoreReader *reader, const char *expected, size_t size, size_t capacity)
{
    SCOPED(memory_release) char *block = memory_new(capacity, 1);
    size_t total = 0;

    for (size_t got = 1; got > 0; total += got) {
        assert_done(store_reader_read(reader, block, capacity, &got, &err));
        assert_true(got <= capacity && total + got <= size);
        assert_int_equal(memcmp(block, expected + total, got), 0);
    }
    assert_int_equal(total, size);
}

static void assert_reads(const char *name, int64_t offset, const char *expected)
{
    SCOPED(store_reader_release) StoreReader *reader = NULL;

    assert_done(store_read(store, name, offset, &reader, &err));
    assert_rest(reader, expected, strlen(expected), 3);
}

/* `expected` has the names, a folder's with a final slash, each followed by a bar. */
static void assert_lists(const char *folder, const char *expected)
{
    SCOPED(buffer_release) Buffer names = {0};
    StoreListing listing;

    assert_done(store_list(store, &arena, folder, &listing, &err));
    for (size_t i = 0; i < listing.count; i++)
        buffer_printf(&names, "%s%s|", listing.objects[i].name,
                      listing.objects[i].is_folder ? "/" : "");
    assert_string_equal(buffer_text(&names), expected);
}

TEST(the_check_leaves_nothing_behind)
{
    assert_done(store_check(store, true, &err));
    assert_done(store_check(store, false, &err));
    assert_lists("", "");
}

TEST(reads_from_any_offset)
{
    put("offsets/digits", "0123456789");
    put("offsets/empty", "");
    assert_reads("offsets/digits", 0, "0123456789");
    assert_reads("offsets/digits", 9, "9");
    assert_reads("offsets/digits", 10, "");
    assert_reads("offsets/empty", 0, "");
}

TEST(a_large_object_survives_other_calls_in_mid_read)
{
    SCOPED(store_reader_release) StoreReader *reader = NULL;
    char *bytes = arena_new(&arena, LARGE, 1);
    Random random = {1};
    char first;
    size_t got;

    for (size_t i = 0; i < LARGE; i++)
        bytes[i] = (char)random_next(&random);

    Upload upload = prepare("large/object", bytes, LARGE);

    assert_done(store_put(store, &upload, &err));
    put("large/neighbour", "small");
    assert_done(store_read(store, upload.name, 7, &reader, &err));
    assert_done(store_reader_read(reader, &first, 1, &got, &err));
    assert_int_equal(object_named(upload.name).bytes, LARGE);
    assert_reads("large/neighbour", 0, "small");
    assert_rest(reader, bytes + 8, LARGE - 8, MIB);

    store_reader_release(&reader);
    assert_done(store_read(store, upload.name, 0, &reader, &err));
    assert_done(store_reader_read(reader, bytes, MIB, &got, &err));
    store_reader_release(&reader);
    assert_lists("large", "large/neighbour|large/object|");
}

TEST(lists_one_level_in_order)
{
    const char *names[] = {"tree/e", "tree/a", "tree/c/deep/x", "tree/d", "tree/b", "treetop"};
    StoreListing listing;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        put(names[i], names[i]);
    assert_lists("tree", "tree/a|tree/b|tree/c/|tree/d|tree/e|");
    assert_lists("tree/c/", "tree/c/deep/|");
    assert_lists("tre", "");

    StoreObject alone = object_named("tree/a");

    assert_done(store_list(store, &arena, "tree", &listing, &err));
    assert_int_equal(listing.objects[0].bytes, strlen("tree/a"));
    assert_string_equal(listing.objects[0].version, alone.version);
    assert_int_equal(listing.objects[0].modified_ms, alone.modified_ms);
    assert_true(llabs(alone.modified_ms - clock_now_ms()) < 10 * MINUTE_MS);
}

TEST(awkward_names_stay_as_they_are)
{
    const char *folder = "odd & <end>";
    const char *name = arena_printf(&arena, "%s/%s", folder, "Zoë's \"50%25\" +#?=*[1]~.csv");

    put(name, "odd");
    assert_lists(folder, arena_printf(&arena, "%s|", name));
    assert_reads(name, 0, "odd");
    assert_true(text_ends_with(store_url(store, &arena, name), name));
    assert_done(store_remove(store, folder, &err));
    assert_lists(folder, "");
}

TEST(a_repeated_upload_changes_nothing)
{
    put("again", "first");

    StoreObject before = object_named("again");

    put("again", "first");
    assert_string_equal(object_named("again").version, before.version);
}

TEST(a_damaged_object_is_replaced_and_gets_a_new_version)
{
    put("resent", "cut sh");

    StoreObject before = object_named("resent");

    put("resent", "cut short no more");
    assert_reads("resent", 0, "cut short no more");
    assert_string_not_equal(object_named("resent").version, before.version);
}

TEST(a_damaged_local_file_is_not_sent)
{
    Upload upload = prepare("damaged/part", "whole", strlen("whole"));

    upload.crc32c++;
    assert_false(store_put(store, &upload, &err));
    assert_int_equal(err.kind, ERROR_MISSING);
    assert_contains(err.message, "damaged");
    assert_lists("damaged", "");
}

TEST(what_is_absent_is_missing_by_name)
{
    StoreReader *reader = NULL;
    StoreObject object;

    assert_false(store_stat(store, &arena, "absent.csv", &object, &err));
    assert_int_equal(err.kind, ERROR_MISSING);
    assert_false(store_read(store, "no/such.csv", 0, &reader, &err));
    assert_int_equal(err.kind, ERROR_MISSING);
    assert_contains(err.message, store_url(store, &arena, "no/such.csv"));
}

TEST(removes_only_what_is_named)
{
    const char *names[] = {"loads/1/a", "loads/1/b/c", "loads/1/d",
                           "loads/1/e", "loads/10/a",  "loads/2"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        put(names[i], "x");
    assert_done(store_remove(store, "loads/1", &err));
    assert_done(store_remove(store, "loads/2", &err));
    assert_done(store_remove(store, "loads/3", &err));
    assert_false(store_remove(store, "", &err));
    assert_lists("loads", "loads/10/|");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_check_leaves_nothing_behind),
        cmocka_unit_test(reads_from_any_offset),
        cmocka_unit_test(a_large_object_survives_other_calls_in_mid_read),
        cmocka_unit_test(lists_one_level_in_order),
        cmocka_unit_test(awkward_names_stay_as_they_are),
        cmocka_unit_test(a_repeated_upload_changes_nothing),
        cmocka_unit_test(a_damaged_object_is_replaced_and_gets_a_new_version),
        cmocka_unit_test(a_damaged_local_file_is_not_sent),
        cmocka_unit_test(what_is_absent_is_missing_by_name),
        cmocka_unit_test(removes_only_what_is_named),
    };

    return cmocka_run_group_tests(tests, open_store, close_store);
}
