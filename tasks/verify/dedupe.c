#include "tasks/verify/dedupe.h"

#include <xxhash.h>

#include "tasks/rows/packed_row.h"
#include "tasks/rows/schema.h"

/* The words of a row's record. Offsets grow in the order of reading. */
enum { KEY_HIGH, KEY_LOW, OFFSET };

static Value pack(Dedupe *dedupe, const Value *row, const size_t *positions, size_t count)
{
    Buffer *packed = &dedupe->packed[0];

    packed->size = 0;
    row_pack(packed, row, positions, count);
    return (Value){packed->bytes, packed->size};
}

static bool take_row(RowSink *sink, const Value *row, Error *err)
{
    Dedupe *dedupe = (Dedupe *)sink;
    Value key = pack(dedupe, row, dedupe->key, dedupe->key_count);
    XXH128_hash_t hash = XXH3_128bits(key.bytes, key.size);
    Record record = {{[KEY_HIGH] = hash.high64, [KEY_LOW] = hash.low64}};

    return row_file_add(&dedupe->file, pack(dedupe, row, dedupe->all, dedupe->schema.count),
                        &record.word[OFFSET], err) &&
           sorter_add(dedupe->by_key, &record, err);
}

static bool read_row(Dedupe *dedupe, uint64_t offset, size_t slot, Error *err)
{
    if (!row_file_read(&dedupe->file, offset, &dedupe->packed[slot], err))
        return false;
    row_unpack(dedupe->packed[slot].bytes, dedupe->rows[slot], dedupe->all, dedupe->schema.count);
    return true;
}

/* The row that sorts last wins, and NULL never does. */
static bool later_row_wins(const Dedupe *dedupe, const Value *earlier, const Value *later)
{
    for (size_t i = 0; i < dedupe->settings->order_by.count; i++) {
        size_t at = dedupe->order[i];

        if (!earlier[at].bytes != !later[at].bytes)
            return !earlier[at].bytes;
        if (!later[at].bytes)
            continue;

        int order = value_compare(dedupe->schema.columns[at].type.kind, later[at], earlier[at]);
        if (order != 0)
            return (order > 0) != dedupe->settings->order_by.items[i].descends;
    }
    return true;
}

/* Passes the records of one key, and gives the offset of the row that is kept. */
static bool choose_row(Dedupe *dedupe, uint64_t *kept, Error *err)
{
    Record first = *sorter_peek(dedupe->by_key);

    *kept = first.word[OFFSET];
    while (sorter_advance(dedupe->by_key, err)) {
        const Record *next = sorter_peek(dedupe->by_key);

        if (!next || next->word[KEY_HIGH] != first.word[KEY_HIGH] ||
            next->word[KEY_LOW] != first.word[KEY_LOW])
            return true;
        if (!read_row(dedupe, *kept, 0, err) || !read_row(dedupe, next->word[OFFSET], 1, err))
            return false;
        if (later_row_wins(dedupe, dedupe->rows[0], dedupe->rows[1]))
            *kept = next->word[OFFSET];
        dedupe->dropped++;
    }
    return false;
}

/* The rows are put in the order of the file, which spares a disk the seeking. */
bool dedupe_finish(Dedupe *dedupe, RowSink *into, Error *err)
{
    SCOPED(sorter_release)
    Sorter *offsets = sorter_new(dedupe->file.file.folder, COMPARISON_RUN_RECORDS);

    if (!sorter_sort(dedupe->by_key, err))
        return false;
    for (Record kept = {0}; sorter_peek(dedupe->by_key);) {
        if (!choose_row(dedupe, &kept.word[0], err) || !sorter_add(offsets, &kept, err))
            return false;
    }
    if (!sorter_sort(offsets, err))
        return false;
    for (const Record *kept; (kept = sorter_peek(offsets));) {
        if (!read_row(dedupe, kept->word[0], 0, err) || !into->put(into, dedupe->rows[0], err) ||
            !sorter_advance(offsets, err))
            return false;
    }
    return true;
}

bool dedupe_open(Dedupe *dedupe, Job *job, Schema schema, const char *scratch_folder, Error *err)
{
    const DedupeSettings *settings = &job->table->validate.dedupe;
    Arena *arena = &job->arena;

    *dedupe = (Dedupe){
        .sink.put = take_row,
        .settings = settings,
        .schema = schema,
        .key_count = job->table->key.count,
        .order = arena_new(arena, settings->order_by.count, sizeof(size_t)),
        .all = arena_new(arena, schema.count, sizeof(size_t)),
        .file.file.folder = scratch_folder,
        .by_key = sorter_new(scratch_folder, COMPARISON_RUN_RECORDS),
        .rows = {arena_new(arena, schema.count, sizeof(Value)),
                 arena_new(arena, schema.count, sizeof(Value))},
    };
    for (size_t i = 0; i < schema.count; i++)
        dedupe->all[i] = i;
    for (size_t i = 0; i < settings->order_by.count; i++) {
        if (!schema_require(schema, settings->order_by.items[i].column, "dedupe.order_by",
                            &dedupe->order[i], err))
            return false;
    }
    return schema_locate(schema, job->table->key, "key", arena, &dedupe->key, err);
}

void dedupe_release(Dedupe *dedupe)
{
    row_file_release(&dedupe->file);
    sorter_release(&dedupe->by_key);
    buffer_release(&dedupe->packed[0]);
    buffer_release(&dedupe->packed[1]);
}
