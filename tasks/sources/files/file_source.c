/* Files in any store as a source: one lane, which reads them in the order of their names. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/document.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "nightjar/connector.h"
#include "tasks/progress.h"
#include "tasks/rows/schema.h"
#include "tasks/sources/files/claims.h"
#include "tasks/sources/files/discover.h"
#include "tasks/sources/files/drop.h"
#include "tasks/sources/files/history.h"

typedef struct {
    Source source;
    Job *job;
    Store *store;
    Drop drop;
    json_t *merged_before;
    Statements statements;
    FileReaderOptions options;

    /* The file in hand is the one after those in `finished`. `describe` opens the first. */
    json_t *finished;
    json_t *bookmark; /* Within that file, from an earlier attempt. */
    FileReader reader;
    Findings findings;
    size_t *places; /* For each of the source's columns, its place in that file's rows. */
    Value *row;
    Arena arena;
} FileSource;

static bool files_accepts(const Connection *connection, const TableSettings *table)
{
    const Connector *connector = connector_of(connection->url);

    (void)table;
    return connector && connector->roles & ROLE_STORE;
}

static bool files_open(Job *job, const Connection *connection, Source **out, Error *err)
{
    FileSource *files = memory_new(1, sizeof *files);

    *out = &files->source;
    files->job = job;
    files->finished = json_array();
    return statements_open(&files->statements, &job->table->extract, err) &&
           store_open(connection, &files->store, err) &&
           drop_await(job, files->store, &files->drop, err);
}

static bool is_passed_over(const FileSource *files, const StoreObject *file)
{
    return file_record_named(files->merged_before, file->name) != NULL;
}

static bool leave_out_merged(FileSource *files, const SourceContext *context, Error *err)
{
    Job *job = files->job;
    Drop *drop = &files->drop;

    if (!files_merged_before(job, context, files->store, drop, &files->merged_before, err))
        return false;

    size_t others = json_array_size(files->merged_before);
    const json_t *latest = json_array_get(files->merged_before, others - 1);
    if (others-- == 0)
        return true;
    error_set(err, ERROR_DATA, "%s was already merged on %s%s", document_text(latest, "name", ""),
              document_text(latest, "night", ""),
              others ? arena_printf(&files->arena, ", and %zu more before tonight", others) : "");
    if (others + 1 == drop->count)
        return job_skip(job);
    job_warn(job, "%s; only the other files are loaded", err->message);

    /* A control file that speaks for them all can only be checked by reading them all. */
    if (files->statements.control.pattern.code && !drop_has_control_per_file(&job->table->extract))
        return true;
    size_t kept = 0;
    for (size_t i = 0; i < drop->count; i++)
        if (!is_passed_over(files, &drop->files[i]))
            drop->files[kept++] = drop->files[i];
    drop->count = kept;
    return true;
}

static bool files_describe(Source *source, const SourceContext *context, Error *err)
{
    FileSource *files = (FileSource *)source;
    int64_t bytes = 0;

    if (!leave_out_merged(files, context, err))
        return false;
    for (size_t i = 0; i < files->drop.count; i++)
        bytes += files->drop.files[i].bytes;
    progress_expect_bytes(bytes);

    files->options = (FileReaderOptions){
        .store = files->store,
        .input = {files->job->table, context->listed, context->existing, &files->arena},
        .wants_file_digest = pattern_has_group(&files->statements.control.pattern, "sha256"),
        .wants_content_digest = pattern_has_group(&files->statements.trailer.pattern, "sha256"),
    };
    if (!file_reader_open(&files->reader, &files->options, &files->drop.files[0], err))
        return false;

    const RecordReader *first = files->reader.records;
    source->schema = first->schema;
    source->formats = first->formats;
    source->spelling = first->spelling;
    source->lane_count = 1;
    source->name =
        arena_printf(&files->arena, "%s:%" PRId64, files->reader.name, MAX(first->number, 1));
    files->places = arena_new(&files->arena, source->schema.count, sizeof(size_t));
    files->row = arena_new(&files->arena, source->schema.count, sizeof(Value));

    /* The other files' headers are read in the light of this one. */
    if (context->existing.count == 0)
        files->options.input.existing = source->schema;
    return true;
}

static bool find_places(FileSource *files, Error *err)
{
    Schema wanted = files->source.schema;
    Schema given = files->reader.records->schema;
    const char *first = files->drop.files[0].name;

    for (size_t i = 0; i < given.count; i++)
        if (!schema_column(wanted, given.columns[i].name))
            return error_set(err, ERROR_DATA, "it has a column %s, which %s has not",
                             given.columns[i].name, first);
    for (size_t i = 0; i < wanted.count; i++) {
        int place = schema_find(given, wanted.columns[i].name);

        if (place < 0)
            return error_set(err, ERROR_DATA, "it has no column %s, which %s has",
                             wanted.columns[i].name, first);
        files->places[i] = (size_t)place;
    }
    return true;
}

static bool begin_file(FileSource *files, const StoreObject *file, Error *err)
{
    FileReader *reader = &files->reader;

    if (reader->name != file->name) {
        file_reader_release(reader);
        if (!file_reader_open(reader, &files->options, file, err))
            return false;
    }
    if (!find_places(files, err))
        return file_reader_fail(reader, reader->records->number, err);
    files->findings = findings_restore(files->bookmark);
    if (files->bookmark)
        file_reader_resume(reader, files->bookmark);
    document_release(&files->bookmark);
    files->bookmark = NULL;
    log_info("reading %s (%s) from line %" PRId64, file->name, units_size(file->bytes).text,
             reader->records->first_number);
    return true;
}

/* `lane` is NULL if the rows are only to be counted. */
static bool read_records(FileSource *files, Lane *lane, Error *err)
{
    FileReader *reader = &files->reader;
    const RecordReader *records = reader->records;

    for (RecordKind kind; file_reader_next(reader, &kind, err);) {
        if (kind == RECORD_END)
            return true;
        for (size_t i = 0; kind == RECORD_ROW && i < files->source.schema.count; i++)
            files->row[i] = records->row[files->places[i]];
        findings_add(&files->findings, &files->statements, kind == RECORD_ROW ? files->row : NULL);
        if (!lane)
            continue;
        lane->file = reader->name;
        lane->line = records->number;
        lane->record = records->shown;
        if (!(kind == RECORD_ROW ? lane->sink.put(&lane->sink, files->row, err)
                                 : lane->reject(lane, err)))
            return file_reader_fail(reader, ALREADY_PLACED, err);
    }
    return false;
}

static bool finish_file(FileSource *files, bool passed_over, Error *err)
{
    FileReader *reader = &files->reader;
    SCOPED(document_release) json_t *facts = json_pack("{sb}", "passed_over", passed_over);

    if (!file_reader_finish(reader, facts, err) ||
        !statements_read_trailer(&files->statements, reader, facts, err))
        return false;
    findings_save(&files->findings, facts);
    json_array_append(files->finished, facts);
    file_reader_release(reader);
    return true;
}

static bool files_read(Source *source, size_t index, Lane *lane, Error *err)
{
    FileSource *files = (FileSource *)source;

    (void)index;
    if (!statements_choose_columns(&files->statements, source, err))
        return false;
    for (size_t i = json_array_size(files->finished); i < files->drop.count; i++) {
        const StoreObject *file = &files->drop.files[i];
        bool passed_over = is_passed_over(files, file);

        if (!begin_file(files, file, err) || !read_records(files, passed_over ? NULL : lane, err) ||
            !finish_file(files, passed_over, err))
            return false;
    }
    return true;
}

static bool files_conclude(Source *source, Manifest *manifest, Error *err)
{
    FileSource *files = (FileSource *)source;
    Job *job = files->job;
    int64_t trimmed = 0;
    size_t i;
    json_t *facts;

    json_array_foreach (files->finished, i, facts) {
        FileRemarks remarks = remarks_restore(facts);

        if (document_flag(facts, "passed_over", false))
            continue;
        remarks_warn(&remarks, job, files->drop.files[i].name);
        trimmed += remarks.trimmed_values;
        manifest->source_bytes += files->drop.files[i].bytes;
        json_array_append_new(
            manifest->files,
            file_record_new(&files->drop.files[i], document_text(facts, "fingerprint", "")));
    }
    manifest->passed_files = json_incref(files->merged_before);
    if (trimmed > 0) {
        job_count(job, "trimmed_values", trimmed);
        manifest_add_note(manifest, arena_printf(&files->arena, "%s value%s trimmed",
                                                 units_count(trimmed).text, text_plural(trimmed)));
    }
    return claims_make(&files->statements, files->store, files->finished, job->spec.date, manifest,
                       err);
}

static json_t *files_bookmark(Source *source)
{
    FileSource *files = (FileSource *)source;
    json_t *bookmark = file_reader_bookmark(&files->reader);

    if (bookmark) {
        findings_save(&files->findings, bookmark);
        json_object_set_new(bookmark, "signature", json_string(drop_signature(&files->drop).text));
        json_object_set(bookmark, "finished", files->finished);
    }
    return bookmark;
}

static bool files_resume(Source *source, const json_t *bookmark)
{
    FileSource *files = (FileSource *)source;

    if (!text_equal(document_text(bookmark, "signature", NULL), drop_signature(&files->drop).text))
        return false;
    files->bookmark = json_incref((json_t *)bookmark);
    json_array_extend(files->finished, json_object_get(bookmark, "finished"));
    for (size_t i = 0; i < json_array_size(files->finished); i++)
        progress_add(0, files->drop.files[i].bytes - (i == 0 ? files->reader.stored.offset : 0));
    return true;
}

static void files_close(Source *source)
{
    FileSource *files = (FileSource *)source;

    file_reader_release(&files->reader);
    statements_release(&files->statements);
    store_release(&files->store);
    json_decref(files->finished);
    json_decref(files->merged_before);
    json_decref(files->bookmark);
    arena_release(&files->arena);
    free(files);
}

static bool files_probe(Job *job, const Connection *connection, Buffer *detail, Error *err)
{
    SCOPED(store_release) Store *store = NULL;

    if (!store_open(connection, &store, err) || !store_check(store, false, err))
        return false;
    buffer_printf(detail, "can list %s", store_url(store, &job->arena, ""));
    return true;
}

const SourceDriver file_source = {
    .accepts = files_accepts,
    .open = files_open,
    .describe = files_describe,
    .read = files_read,
    .conclude = files_conclude,
    .close = files_close,
    .discover = files_discover,
    .probe = files_probe,
    .find_resent = files_find_resent,
    .bookmark = files_bookmark,
    .resume = files_resume,
};
