/* Copies a load's parts from the spool to the landing store, several at a time. The store is the
 * record of what has arrived, so a later attempt simply puts every part again. */
#include "base/crash_point.h"
#include "base/document.h"
#include "base/log.h"
#include "base/text.h"
#include "tasks/actions.h"
#include "tasks/parallel.h"
#include "tasks/progress.h"
#include "tasks/stores/landing.h"
#include "tasks/stores/upload.h"

typedef struct {
    const Landing *landing;
    const Upload *uploads;
    size_t count;
    atomic_size_t next; /* The first upload that no thread has taken. */
    atomic_bool failed;
} Transfer;

static bool send_uploads(void *context, size_t thread, Error *err)
{
    Transfer *transfer = context;
    SCOPED(store_release) Store *store = NULL;

    (void)thread;
    if (!store_open(&transfer->landing->connection, &store, err))
        return false;
    for (size_t i; !transfer->failed && (i = transfer->next++) < transfer->count;) {
        if (!store_put(store, &transfer->uploads[i], err))
            return false;
        crash_point("transfer.after_part");
    }
    return true;
}

static bool send_in_parallel(Job *job, Transfer *transfer, Error *err)
{
    size_t parallel = (size_t)job->table->transfer.parallel;

    return parallel_run(MIN(parallel, transfer->count), send_uploads, transfer, &transfer->failed,
                        err);
}

static const Upload *plan_uploads(Arena *arena, const Manifest *manifest, const char *load_folder,
                                  const Landing *landing)
{
    Upload *uploads = arena_new(arena, manifest->part_count, sizeof *uploads);

    for (size_t i = 0; i < manifest->part_count; i++) {
        const Part *part = &manifest->parts[i];

        uploads[i] = (Upload){
            .name = arena_printf(arena, "%s/%s", landing->folder, part->name),
            .path = arena_printf(arena, "%s/%s", load_folder, part->name),
            .bytes = part->bytes,
            .crc32c = part->crc32c,
            .note_path = arena_printf(arena, "%s/%s.upload", load_folder, part->name),
        };
    }
    return uploads;
}

static bool check_spool(const Transfer *transfer, Error *err)
{
    for (size_t i = 0; i < transfer->count; i++) {
        SCOPED(file_release) int fd = -1;

        if (!upload_open(&transfer->uploads[i], transfer->uploads[i].path, &fd, err))
            return false;
    }
    return true;
}

static bool extract_again_if_lost(Job *job, const Error *err)
{
    return err->kind == ERROR_MISSING && job_redo(job, STEP_EXTRACT, false);
}

static bool land_parts(Job *job, Transfer *transfer, Error *err)
{
    if (transfer->landing->is_spool)
        return check_spool(transfer, err) || extract_again_if_lost(job, err);
    if (send_in_parallel(job, transfer, err))
        return true;

    /* What is missing may be in the store rather than in the spool. */
    if (err->kind == ERROR_MISSING && !check_spool(transfer, err))
        return extract_again_if_lost(job, err);
    return false;
}

bool step_transfer(Job *job, Error *err)
{
    SCOPED(manifest_release) Manifest manifest = {0};
    const char *load_folder = job_load_folder(job, job->table->name, job->spec.load_id);
    Landing landing;
    int64_t bytes = 0;

    if (!manifest_read(load_folder, &manifest, err))
        return extract_again_if_lost(job, err);
    if (!landing_find(job, job->table, job->spec.load_id, &landing, err))
        return false;
    for (size_t i = 0; i < manifest.part_count; i++)
        bytes += manifest.parts[i].bytes;
    progress_expect_bytes(bytes);
    if (!landing.is_spool)
        log_info("sending %s to %s", units_size(bytes).text, landing.url);

    Transfer transfer = {
        .landing = &landing,
        .uploads = plan_uploads(&job->arena, &manifest, load_folder, &landing),
        .count = manifest.part_count,
    };

    if (!land_parts(job, &transfer, err))
        return false;
    crash_point("transfer.after_parts");
    log_info("%zu part%s, %s, in %s", transfer.count, text_plural((int64_t)transfer.count),
             units_size(bytes).text, landing.url);
    job_count(job, "transferred_bytes", bytes);
    return true;
}
