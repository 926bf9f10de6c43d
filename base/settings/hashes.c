/* The hashes of a table's settings, from the `invalidates` and `chained` of its keys. */
#include "base/settings/hashes.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/settings/shape.h"

enum { MAX_CHAINED_KEYS = 16 };

static uint64_t hash_text(uint64_t seed, const char *text)
{
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

static uint64_t hash_number(uint64_t seed, uint64_t number)
{
    return XXH3_64bits_withSeed(&number, sizeof number, seed);
}

uint64_t hash_value(uint64_t seed, json_t *value)
{
    uint64_t members = 0;
    const char *key;
    json_t *inner;
    size_t i;

    if (json_is_string(value))
        return hash_text(seed, json_string_value(value));
    json_array_foreach (value, i, inner)
        seed = hash_value(seed, inner);
    json_object_foreach (value, key, inner)
        members += hash_value(hash_text(0, key), inner);
    seed = hash_number(seed, value ? json_typeof(value) : JSON_NULL);
    return hash_number(seed, members + (uint64_t)json_integer_value(value));
}

uint64_t hash_connection(uint64_t seed, const json_t *connection)
{
    static const char *const keys[] = {"url", "endpoint", "private_schema"};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        seed = hash_value(seed, json_object_get(connection, keys[i]));
    return seed;
}

/* `value` is NULL for a key that is not set. */
typedef void KeyVisitor(void *context, const Key *key, json_t *value);

static void visit_hashed_keys(const Shape *block, const json_t *json, KeyVisitor *visit,
                              void *context)
{
    for (; block; block = shape_continuation(block)) {
        for (const Key *key = block->keys; key->name; key++) {
            if (key->invalidates || key->chained.work)
                visit(context, key, json_object_get(json, key->name));
            if (key->shape->kind == SHAPE_BLOCK)
                visit_hashed_keys(key->shape, json_object_get(json, key->name), visit, context);
        }
    }
}

typedef struct {
    Chaining chain;
    json_t *value;
} Link;

typedef struct {
    uint64_t sums[STEP_COUNT];
    Link links[MAX_CHAINED_KEYS];
    size_t link_count;
} HashInputs;

static void gather(void *context, const Key *key, json_t *value)
{
    HashInputs *all = context;
    uint64_t hash = value && key->invalidates ? hash_value(hash_text(0, key->name), value) : 0;

    for (size_t step = 0; hash && step < STEP_COUNT; step++) {
        if (key->invalidates >> step & 1)
            all->sums[step] += hash;
    }
    if (key->chained.work) {
        assert(all->link_count < MAX_CHAINED_KEYS);
        all->links[all->link_count++] = (Link){key->chained, value};
    }
}

static uint64_t hash_entries_in_order(uint64_t seed, json_t *map)
{
    const char *name;
    json_t *entry;

    json_object_foreach (map, name, entry)
        seed = hash_value(hash_text(seed, name), entry);
    return seed;
}

static uint64_t hash_link(uint64_t seed, const Link *link, const json_t *connections)
{
    switch (link->chain.kind) {
    case CHAIN_CONNECTION:
        return hash_connection(seed, json_object_get(connections, json_string_value(link->value)));
    case CHAIN_ENTRIES:
        return hash_entries_in_order(seed, link->value);
    case CHAIN_PRESENCE:
        return hash_number(seed, link->value != NULL);
    case CHAIN_VALUE:
        break;
    }
    return hash_value(seed, link->value);
}

static uint64_t fingerprint(const HashInputs *all, Step step, const json_t *connections)
{
    uint64_t hash = hash_number(step, all->sums[step]);

    for (ChainKind kind = CHAIN_VALUE; kind <= CHAIN_PRESENCE; kind++) {
        for (const Link *link = all->links; link < all->links + all->link_count; link++) {
            if (link->chain.kind == kind && link->chain.work >> step & 1)
                hash = hash_link(hash, link, connections);
        }
    }
    return hash;
}

void table_fingerprints(const TableSettings *table, const json_t *connections,
                        uint64_t out[STEP_COUNT])
{
    HashInputs all = {0};

    visit_hashed_keys(&table_block, table->json, gather, &all);
    for (Step step = 0; step < (Step)STEP_COUNT; step++)
        out[step] = fingerprint(&all, step, connections);
}

typedef struct {
    unsigned work;
    Buffer *text;
} Listing;

static void list_value(void *context, const Key *key, json_t *value)
{
    const Listing *listing = context;
    bool is_chained = key->chained.work & listing->work;

    if (!is_chained && !(value && key->invalidates & listing->work))
        return;

    SCOPED(memory_release) char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_SORT_KEYS);
    buffer_printf(listing->text, "\n%s%s", is_chained ? "" : key->name, text ? text : "");
}

static const char *hash_listing(const TableSettings *table, unsigned work, const char *columns,
                                Arena *arena)
{
    SCOPED(buffer_release) Buffer text = {0};

    buffer_add_text(&text, columns);
    visit_hashed_keys(&table_block, table->json, list_value, &(Listing){work, &text});

    XXH128_hash_t hash = XXH3_128bits(text.bytes, text.size);
    return arena_printf(arena, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

const char *table_manifest_hash(const TableSettings *table, const char *columns, Arena *arena)
{
    return hash_listing(table, WORK_MANIFEST, columns, arena);
}

const char *table_resume_hash(const TableSettings *table, const char *columns, Arena *arena)
{
    return hash_listing(table, WORK_RESUME, columns, arena);
}
