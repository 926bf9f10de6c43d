#include "tasks/parts/compressor.h"

#include <fcntl.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

enum { BLOCK_COUNT = 6, WRITEBACK_STEP = MIB };

typedef struct {
    char text[COMPRESSOR_BLOCK];
    size_t size;
    bool is_last;
} Block;

struct Compressor {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;

    /* Under the lock. Blocks are used in turn, and those from `done` to `submitted` are the
     * thread's. */
    uint64_t submitted;
    uint64_t done;
    bool closing;
    bool failed;

    /* The thread's while it has a block. */
    Error error;
    const char *path;
    int fd;
    int64_t bytes;
    int64_t bytes_sent_to_disk;
    uint32_t running_crc;
    struct isal_zstream gzip;
    uint8_t workspace[ISAL_DEF_LVL1_DEFAULT];
    uint8_t output[COMPRESSOR_BLOCK];

    Block blocks[BLOCK_COUNT];
};

static bool write_output(Compressor *compressor, size_t size, Error *err)
{
    if (!file_write(compressor->fd, compressor->output, size, compressor->path, err))
        return false;
    compressor->running_crc = crc32_iscsi(compressor->output, (int)size, compressor->running_crc);
    compressor->bytes += (int64_t)size;

    /* Only a hint, which leaves little for the sync at the end to wait for. */
    int64_t unsent = compressor->bytes - compressor->bytes_sent_to_disk;
    if (unsent >= WRITEBACK_STEP) {
        sync_file_range(compressor->fd, compressor->bytes_sent_to_disk, unsent,
                        SYNC_FILE_RANGE_WRITE);
        compressor->bytes_sent_to_disk = compressor->bytes;
    }
    return true;
}

static bool compress_block(Compressor *compressor, Block *block, Error *err)
{
    struct isal_zstream *gzip = &compressor->gzip;

    gzip->next_in = (uint8_t *)block->text;
    gzip->avail_in = (uint32_t)block->size;
    gzip->end_of_stream = block->is_last;
    do {
        gzip->next_out = compressor->output;
        gzip->avail_out = sizeof compressor->output;
        if (isal_deflate(gzip) != COMP_OK)
            return error_set(err, ERROR_TRANSIENT, "cannot compress %s", compressor->path);
        if (!write_output(compressor, sizeof compressor->output - gzip->avail_out, err))
            return false;
    } while (block->is_last ? gzip->internal_state.state != ZSTATE_END : gzip->avail_in > 0);

    if (block->is_last && fdatasync(compressor->fd) != 0)
        return error_from_errno(err, "cannot write %s", compressor->path);
    return true;
}

static void *work(void *argument)
{
    Compressor *compressor = argument;

    pthread_mutex_lock(&compressor->lock);
    while (!compressor->closing && !compressor->failed) {
        if (compressor->done == compressor->submitted) {
            pthread_cond_wait(&compressor->changed, &compressor->lock);
            continue;
        }

        Block *block = &compressor->blocks[compressor->done % BLOCK_COUNT];
        pthread_mutex_unlock(&compressor->lock);
        bool ok = compress_block(compressor, block, &compressor->error);
        pthread_mutex_lock(&compressor->lock);
        compressor->failed = !ok;
        compressor->done++;
        pthread_cond_broadcast(&compressor->changed);
    }
    pthread_mutex_unlock(&compressor->lock);
    return NULL;
}

Compressor *compressor_open(void)
{
    Compressor *compressor = memory_new(1, sizeof *compressor);

    compressor->fd = -1;
    pthread_mutex_init(&compressor->lock, NULL);
    pthread_cond_init(&compressor->changed, NULL);
    if (pthread_create(&compressor->thread, NULL, work, compressor) != 0)
        abort(); /* As for memory. */
    return compressor;
}

bool compressor_begin(Compressor *compressor, const char *path, Error *err)
{
    struct isal_zstream *gzip = &compressor->gzip;

    compressor->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (compressor->fd < 0)
        return error_from_errno(err, "cannot create %s", path);
    compressor->path = path;
    compressor->bytes = 0;
    compressor->bytes_sent_to_disk = 0;
    compressor->running_crc = UINT32_MAX;
    isal_deflate_init(gzip);
    gzip->gzip_flag = IGZIP_GZIP;
    gzip->level = 1;
    gzip->level_buf = compressor->workspace;
    gzip->level_buf_size = sizeof compressor->workspace;
    return true;
}

static Block *block_in_hand(Compressor *compressor)
{
    return &compressor->blocks[compressor->submitted % BLOCK_COUNT];
}

char *compressor_block(Compressor *compressor)
{
    return block_in_hand(compressor)->text;
}

static bool hand_over(Compressor *compressor, size_t size, bool is_last, Error *err)
{
    uint64_t may_be_pending = is_last ? 0 : BLOCK_COUNT - 1;

    block_in_hand(compressor)->size = size;
    block_in_hand(compressor)->is_last = is_last;
    pthread_mutex_lock(&compressor->lock);
    compressor->submitted++;
    pthread_cond_broadcast(&compressor->changed);
    while (!compressor->failed && compressor->submitted - compressor->done > may_be_pending)
        pthread_cond_wait(&compressor->changed, &compressor->lock);

    bool failed = compressor->failed;
    pthread_mutex_unlock(&compressor->lock);
    if (failed)
        *err = compressor->error;
    return !failed;
}

bool compressor_submit(Compressor *compressor, size_t size, Error *err)
{
    return hand_over(compressor, size, false, err);
}

bool compressor_finish(Compressor *compressor, size_t size, Part *part, Error *err)
{
    if (!hand_over(compressor, size, true, err))
        return false;
    file_release(&compressor->fd);
    compressor->fd = -1;
    part->bytes = compressor->bytes;
    part->crc32c = ~compressor->running_crc;
    return true;
}

void compressor_close(Compressor *compressor)
{
    pthread_mutex_lock(&compressor->lock);
    compressor->closing = true;
    pthread_cond_broadcast(&compressor->changed);
    pthread_mutex_unlock(&compressor->lock);
    pthread_join(compressor->thread, NULL);
    pthread_cond_destroy(&compressor->changed);
    pthread_mutex_destroy(&compressor->lock);
    file_release(&compressor->fd);
    free(compressor);
}
