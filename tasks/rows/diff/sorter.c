#include "tasks/rows/diff/sorter.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tasks/rows/diff/scratch.h"

/* Past this size a bucket is left to qsort, so that clustered keys cannot cost quadratic time. */
enum { INSERTION_SORT_LIMIT = 32 };

/* A sorted range of the scratch file, seen through a window in memory. */
typedef struct {
    Record *window;
    const Record *next;
    const Record *end;
    uint64_t offset; /* Of the first record not yet read. */
    size_t unread;
} Run;

struct Sorter {
    size_t run_records;
    Record *pending;
    size_t pending_count;
    Record *sorted; /* A run on its way to the file; later, the windows of all runs. */
    size_t window_records;
    Scratch file;
    Run *runs; /* While reading, a heap by each run's next record. */
    size_t run_count;
    size_t run_capacity;
};

static int compare_records(const void *left, const void *right)
{
    const Record *a = left;
    const Record *b = right;

    for (size_t i = 0; i < RECORD_WORDS; i++) {
        if (a->word[i] != b->word[i])
            return a->word[i] < b->word[i] ? -1 : 1;
    }
    return 0;
}

static void sort_bucket(Record *records, size_t count)
{
    if (count > INSERTION_SORT_LIMIT) {
        qsort(records, count, sizeof *records, compare_records);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        Record moving = records[i];
        size_t at = i;

        for (; at > 0 && compare_records(&moving, &records[at - 1]) < 0; at--)
            records[at] = records[at - 1];
        records[at] = moving;
    }
}

/* Distributes the records by their leading bits into buckets that hold a few each, and sorts those.
 */
static void sort_into(Record *to, const Record *from, size_t count)
{
    uint64_t greatest = 0;
    int shift = 0;

    for (size_t i = 0; i < count; i++)
        greatest = MAX(greatest, from[i].word[0]);
    while (greatest >> shift > count / 4 + 1)
        shift++;

    size_t buckets = (size_t)(greatest >> shift) + 1;
    SCOPED(memory_release) uint32_t *starts = memory_new(buckets + 1, sizeof *starts);

    for (size_t i = 0; i < count; i++)
        starts[from[i].word[0] >> shift]++;
    for (size_t i = 1; i <= buckets; i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        to[--starts[from[i].word[0] >> shift]] = from[i];
    for (size_t i = 0; i < buckets; i++)
        sort_bucket(to + starts[i], starts[i + 1] - starts[i]);
}

static void add_run(Sorter *sorter, Run run)
{
    sorter->runs =
        memory_reserve(sorter->runs, &sorter->run_capacity, sorter->run_count + 1, sizeof run);
    sorter->runs[sorter->run_count++] = run;
}

static bool spill(Sorter *sorter, Error *err)
{
    size_t count = sorter->pending_count;

    sort_into(sorter->sorted, sorter->pending, count);
    sorter->pending_count = 0;
    add_run(sorter, (Run){.offset = sorter->file.size, .unread = count});
    return scratch_append(&sorter->file, sorter->sorted, count * sizeof(Record), err);
}

Sorter *sorter_new(const char *scratch_folder, size_t run_records)
{
    Sorter *sorter = memory_new(1, sizeof *sorter);

    sorter->run_records = run_records;
    sorter->pending = memory_new(run_records, sizeof(Record));
    sorter->sorted = memory_new(run_records, sizeof(Record));
    sorter->file.folder = scratch_folder;
    return sorter;
}

bool sorter_add(Sorter *sorter, const Record *record, Error *err)
{
    if (sorter->pending_count == sorter->run_records && !spill(sorter, err))
        return false;
    sorter->pending[sorter->pending_count++] = *record;
    return true;
}

static bool refill(const Sorter *sorter, Run *run, Error *err)
{
    size_t count = MIN(run->unread, sorter->window_records);

    if (!scratch_read(&sorter->file, run->offset, run->window, count * sizeof(Record), err))
        return false;
    run->offset += count * sizeof(Record);
    run->unread -= count;
    run->next = run->window;
    run->end = run->window + count;
    return true;
}

static void sift_down(Run *heap, size_t count, size_t at)
{
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && compare_records(heap[child + 1].next, heap[child].next) < 0)
            child++;
        if (compare_records(heap[at].next, heap[child].next) <= 0)
            return;

        Run parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static bool start_merge(Sorter *sorter, Error *err)
{
    sorter->window_records = MAX(sorter->run_records / sorter->run_count, 1);
    sorter->sorted =
        memory_resize(sorter->sorted, sorter->run_count * sorter->window_records, sizeof(Record));
    for (size_t i = sorter->run_count; i-- > 0;) {
        sorter->runs[i].window = sorter->sorted + i * sorter->window_records;
        if (!refill(sorter, &sorter->runs[i], err))
            return false;
        sift_down(sorter->runs, sorter->run_count, i);
    }
    return true;
}

bool sorter_sort(Sorter *sorter, Error *err)
{
    if (sorter->run_count > 0)
        return spill(sorter, err) && start_merge(sorter, err);
    if (sorter->pending_count > 0) {
        sort_into(sorter->sorted, sorter->pending, sorter->pending_count);
        add_run(sorter,
                (Run){.next = sorter->sorted, .end = sorter->sorted + sorter->pending_count});
    }
    return true;
}

const Record *sorter_peek(const Sorter *sorter)
{
    return sorter->run_count > 0 ? sorter->runs[0].next : NULL;
}

bool sorter_advance(Sorter *sorter, Error *err)
{
    Run *least = &sorter->runs[0];

    if (++least->next == least->end) {
        if (least->unread == 0)
            *least = sorter->runs[--sorter->run_count];
        else if (!refill(sorter, least, err))
            return false;
    }
    sift_down(sorter->runs, sorter->run_count, 0);
    return true;
}

void sorter_release(Sorter **sorter)
{
    if (!*sorter)
        return;
    scratch_release(&(*sorter)->file);
    free((*sorter)->pending);
    free((*sorter)->sorted);
    free((*sorter)->runs);
    memory_release(sorter);
    *sorter = NULL;
}
