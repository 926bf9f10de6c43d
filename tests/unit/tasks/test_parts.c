#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/random.h"
#include "tasks/parts/formats.h"
#include "tasks/parts/reader.h"
#include "tasks/parts/writer.h"
#include "tasks/rows/value.h"

enum { COLUMNS = 3, ROWS = 400 };

static Column columns[COLUMNS] = {
    {.type.kind = TYPE_TEXT}, {.type.kind = TYPE_INTEGER}, {.type.kind = TYPE_TEXT}};
static const Schema schema = {columns, COLUMNS};

typedef struct {
    RowSink sink; /* Compares what it is given with `rows`. */
    Arena arena;
    char *folder;
    Landing landing;
    Value rows[ROWS][COLUMNS];
    size_t next_row;
    PartWriter *writer;
    const Part *parts;
    size_t part_count;
} Spool;

static bool compare_row(RowSink *sink, const Value *row, Error *err)
{
    Spool *spool = (Spool *)sink;
    const Value *expected = spool->rows[spool->next_row++ % ROWS];

    for (size_t i = 0; i < COLUMNS; i++)
        if (!row[i].bytes != !expected[i].bytes ||
            (row[i].bytes && !value_equal(row[i], expected[i])))
            return error_set(err, ERROR_DATA, "row %zu differs", spool->next_row);
    return true;
}

/* Now and then one that is larger than the writer's blocks. */
static Value random_text(Random *random, Arena *arena)
{
    static const char alphabet[] = "ab,\"\"\n\r\\.";
    size_t size = random_below(random, random_below(random, 100) ? 12 : 700 * KIB);
    char *text = arena_new(arena, size + 1, 1);

    for (size_t i = 0; i < size; i++)
        text[i] = alphabet[random_below(random, sizeof alphabet)];
    return random_below(random, 5) ? (Value){text, size} : (Value){0};
}

static int write_spool(void **state)
{
    Spool *spool = *state = calloc(1, sizeof *spool);
    Random random = {4};
    Error err;

    spool->sink.put = compare_row;
    spool->folder = mkdtemp(arena_printf(&spool->arena, "%s/parts-XXXXXX", P_tmpdir));
    spool->landing = (Landing){
        .connection = {.name = "spool",
                       .url = arena_printf(&spool->arena, "file:%s", spool->folder)},
        .folder = ".",
    };
    spool->writer =
        part_writer_open(&(PartLayout){part_format_default(), spool->folder, schema, 0, 300 * KIB});
    for (size_t i = 0; i < ROWS; i++) {
        spool->rows[i][0] = random_text(&random, &spool->arena);
        spool->rows[i][1] = value_of(i % 3 ? "-42" : NULL);
        spool->rows[i][2] = random_text(&random, &spool->arena);
        assert_true(part_writer_put(spool->writer, spool->rows[i], &err));
        if (part_writer_is_full(spool->writer) || i + 1 == ROWS)
            assert_true(part_writer_cut(spool->writer, &err));
    }
    spool->parts = part_writer_parts(spool->writer, &spool->part_count);
    return 0;
}

static int remove_spool(void **state)
{
    Spool *spool = *state;
    Error err;

    assert_true(path_remove(spool->folder, &err));
    part_writer_close(spool->writer);
    arena_release(&spool->arena);
    free(spool);
    return 0;
}

TEST(rows_come_back_as_they_were_written)
{
    Spool *spool = *state;
    Error err;

    assert_true(spool->part_count > 2);
    for (const Part *part = spool->parts; part < spool->parts + spool->part_count; part++)
        if (!part_read(&spool->landing, part, schema, &spool->sink, &err))
            fail_msg("%s", err.message);
    assert_int_equal(spool->next_row, ROWS);
}

static void assert_counts_as_lost(Spool *spool, const Part *part)
{
    Error err;

    spool->next_row = 0;
    assert_false(part_read(&spool->landing, part, schema, &spool->sink, &err));
    assert_int_equal(err.kind, ERROR_MISSING);
}

TEST(a_damaged_part_counts_as_lost)
{
    Spool *spool = *state;
    Part miscounted = spool->parts[0];
    const char *path = path_resolve(&spool->arena, spool->folder, miscounted.name);
    SCOPED(buffer_release) Buffer stored = {0};
    Error err;

    miscounted.rows++;
    assert_counts_as_lost(spool, &miscounted);

    assert_true(file_read(path, SIZE_MAX / 2, &stored, &err));
    assert_true(file_replace(path, stored.bytes, stored.size - 1, WRITE_VISIBLE, &err));
    assert_counts_as_lost(spool, &spool->parts[0]);
    for (size_t at = 0; at < stored.size; at += stored.size / 7) {
        stored.bytes[at] ^= 1;
        assert_true(file_replace(path, stored.bytes, stored.size, WRITE_VISIBLE, &err));
        assert_counts_as_lost(spool, &spool->parts[0]);
        stored.bytes[at] ^= 1;
    }
    assert_true(path_remove(path, &err));
    assert_counts_as_lost(spool, &spool->parts[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(rows_come_back_as_they_were_written, write_spool,
                                        remove_spool),
        cmocka_unit_test_setup_teardown(a_damaged_part_counts_as_lost, write_spool, remove_spool),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
