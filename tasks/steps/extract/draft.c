#include "tasks/steps/extract/draft.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crash_point.h"
#include "base/document.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"

enum { DRAFT_FORMAT = 1, LOAD_ID_RANDOM_BYTES = 8 };

static const char *note_path_of(Job *job)
{
    return job_load_folder(job, job->table->name,
                           arena_printf(&job->arena, "unfinished-%s.json", job->spec.run));
}

/* A note that cannot be read only costs the work that it would have saved. */
static json_t *read_note(const char *path)
{
    json_t *note = NULL;
    Error ignored;

    if (document_read_versioned(path, DRAFT_FORMAT, &note, &ignored) &&
        document_text(note, "load_id", "")[0])
        return note;
    json_decref(note);
    return NULL;
}

const char *draft_unfinished_load(Job *job)
{
    SCOPED(document_release) json_t *note = read_note(note_path_of(job));

    return arena_copy(&job->arena, document_text(note, "load_id", NULL));
}

/* Takes the reference to `checkpoint`, which may be NULL. */
static bool write_note(Draft *draft, json_t *checkpoint, Error *err)
{
    SCOPED(document_release)
    json_t *note = json_pack("{si ss so?}", "version", DRAFT_FORMAT, "load_id", draft->load_id,
                             "checkpoint", checkpoint);

    draft->has_checkpoint = checkpoint != NULL;
    return document_write(draft->note_path, note, WRITE_VISIBLE, err);
}

static const char *new_load_id(Job *job)
{
    unsigned char random[LOAD_ID_RANDOM_BYTES];
    char digits[2 * sizeof random + 1];
    const char *date = job->spec.date;

    random_from_kernel(random, sizeof random);
    text_hex(digits, random, sizeof random);
    return arena_printf(&job->arena, "%.4s%.2s%.2sx%s", date, date + 5, date + 8, digits);
}

void draft_begin(Draft *draft, Job *job)
{
    *draft = (Draft){.job = job, .load_id = new_load_id(job), .note_path = note_path_of(job)};
    draft->folder = job_load_folder(job, job->table->name, draft->load_id);
    draft->earlier = read_note(draft->note_path);
}

bool draft_checkpoint(void *context, Error *err)
{
    Draft *draft = context;
    const Intake *intake = draft->intake;
    const Output *output = draft->output;
    int64_t rejects_size;
    size_t part_count;
    const Part *parts = part_writer_parts(output->writer, &part_count);

    crash_point("extract.after_part");
    if (!rejects_sync(intake->rejects, &rejects_size, err))
        return false;

    json_t *bookmark = draft->source->driver->bookmark(draft->source);
    if (!bookmark)
        return true;

    json_t *truncated = json_array();
    for (size_t i = 0; i < intake->plan->schema.count; i++)
        json_array_append_new(truncated, json_integer(intake->columns[i].truncated));
    if (!write_note(draft,
                    json_pack("{ss so so so so sI sI sI}", "recipe", draft->recipe, "source",
                              bookmark, "parts", parts_to_json(parts, part_count), "tallies",
                              tallies_save(output->tallies, output->layout.schema.count),
                              "truncated", truncated, "rows_read", (json_int_t)intake->rows_read,
                              "rejected", (json_int_t)intake->rejects->count, "rejects_size",
                              (json_int_t)rejects_size),
                    err))
        return false;
    crash_point("extract.after_checkpoint");
    return true;
}

static bool file_has_size(const char *path, int64_t least, int64_t most)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_size >= least && status.st_size <= most;
}

static bool files_are_intact(Draft *draft, const char *folder, const json_t *checkpoint)
{
    Arena *arena = &draft->job->arena;
    const json_t *list = json_object_get(checkpoint, "parts");
    const Part *parts = parts_from_json(list, arena);
    int64_t rejects_size = document_integer(checkpoint, "rejects_size", 0);

    for (const Part *part = parts; part < parts + json_array_size(list); part++)
        if (!file_has_size(path_resolve(arena, folder, part->name), part->bytes, part->bytes))
            return false;
    return rejects_size == 0 ||
           file_has_size(path_resolve(arena, folder, REJECTS_FILE), rejects_size, INT64_MAX);
}

static bool move_here(Draft *draft, const char *folder, const char *name, int64_t size, Error *err)
{
    const char *from = path_resolve(&draft->job->arena, folder, name);
    const char *to = path_resolve(&draft->job->arena, draft->folder, name);

    return (rename(from, to) == 0 && truncate(to, size) == 0) ||
           error_from_errno(err, "cannot take over %s", from);
}

static bool restore(Draft *draft, const char *folder, const json_t *checkpoint, Error *err)
{
    Intake *intake = draft->intake;
    Output *output = draft->output;
    const json_t *list = json_object_get(checkpoint, "parts");
    const Part *parts = parts_from_json(list, &draft->job->arena);
    int64_t rejects_size = document_integer(checkpoint, "rejects_size", 0);

    for (const Part *part = parts; part < parts + json_array_size(list); part++) {
        if (!move_here(draft, folder, part->name, part->bytes, err))
            return false;
        part_writer_adopt(output->writer, part);
        output->rows += part->rows;
    }
    crash_point("extract.after_take_over");
    tallies_restore(output->tallies, output->layout.schema.count,
                    json_object_get(checkpoint, "tallies"));
    for (size_t i = 0; i < intake->plan->schema.count; i++)
        intake->columns[i].truncated =
            json_integer_value(json_array_get(json_object_get(checkpoint, "truncated"), i));
    intake->rows_read = document_integer(checkpoint, "rows_read", 0);
    intake->rejects->count = document_integer(checkpoint, "rejected", 0);
    log_info("resuming after row %s, with %zu finished part%s", units_count(intake->rows_read).text,
             json_array_size(list), text_plural((int64_t)json_array_size(list)));
    return rejects_size == 0 || move_here(draft, folder, REJECTS_FILE, rejects_size, err);
}

bool draft_take_over(Draft *draft, Error *err)
{
    const char *load_id = document_text(draft->earlier, "load_id", NULL);
    const char *folder =
        load_id ? job_load_folder(draft->job, draft->job->table->name, load_id) : NULL;
    json_t *checkpoint = json_object_get(draft->earlier, "checkpoint");
    bool resumes =
        draft->recipe && text_equal(document_text(checkpoint, "recipe", NULL), draft->recipe) &&
        files_are_intact(draft, folder, checkpoint) &&
        draft->source->driver->resume(draft->source, json_object_get(checkpoint, "source"));

    return (!resumes || restore(draft, folder, checkpoint, err)) &&
           write_note(draft, resumes ? json_incref(checkpoint) : NULL, err) &&
           (!folder || path_remove(folder, err));
}

bool draft_finish(Draft *draft, Error *err)
{
    /* Durably, since the next attempt removes whichever load the note names. */
    return path_remove(draft->note_path, err) &&
           folder_sync(path_folder(&draft->job->arena, draft->folder), err);
}

void draft_abandon(Draft *draft, bool has_rejects, const Error *cause)
{
    Error ignored;

    if (has_rejects || (draft->has_checkpoint && error_is_retryable(cause->kind)))
        return;
    if (text_equal(draft_unfinished_load(draft->job), draft->load_id))
        path_remove(draft->note_path, &ignored);
    path_remove(draft->folder, &ignored);
}

void draft_release(Draft *draft)
{
    document_release(&draft->earlier);
}
