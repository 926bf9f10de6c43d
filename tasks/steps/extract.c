/* source -> row checker -> the mode's reducer, if it has one -> output */
#include "base/clock.h"
#include "base/crash_point.h"
#include "base/document.h"
#include "base/log.h"
#include "base/text.h"
#include "tasks/actions.h"
#include "tasks/modes/modes.h"
#include "tasks/parallel.h"
#include "tasks/parts/formats.h"
#include "tasks/sources/sources.h"
#include "tasks/steps/extract/base.h"
#include "tasks/steps/extract/unfinished_load.h"
#include "tasks/warehouses/protocol/target.h"

typedef struct {
    Job *job;
    Connection connection;
    Source *source;
    Target target;
    SourceContext context;
    Base base;
    ColumnPlan plan;
    UnfinishedLoad load;
    Rejects rejects;
    ReducerContext reducer_context;
    Reducer *reducer;
    pthread_mutex_t reducer_lock;
    RowChecker *checkers;
    size_t checker_count;
    Output *outputs;
    size_t output_count;
    atomic_bool stopping;
    Manifest manifest;
} Extract;

static void extract_release(Extract *extract)
{
    for (size_t i = 0; i < extract->checker_count; i++)
        row_checker_release(&extract->checkers[i]);
    if (extract->reducer)
        extract->reducer->close(extract->reducer);
    for (size_t i = 0; i < extract->output_count; i++)
        output_release(&extract->outputs[i]);
    source_release(&extract->source);
    target_release(&extract->target);
    base_release(&extract->base);
    rejects_release(&extract->rejects);
    unfinished_load_release(&extract->load);
    manifest_release(&extract->manifest);
}

static bool open_source(Extract *extract, Error *err)
{
    Job *job = extract->job;

    if (!connection_resolve(job, job->table->extract.from, &extract->connection, err))
        return false;

    const SourceDriver *driver = source_driver_for(&extract->connection, job->table);
    bool ok = driver->open(job, &extract->connection, &extract->source, err);
    if (extract->source)
        extract->source->driver = driver;
    return ok;
}

static bool describe_source(Extract *extract, Error *err)
{
    Job *job = extract->job;
    SourceContext *context = &extract->context;
    Target *target = &extract->target;
    bool holds_files;

    if (!target_open(job, target, err))
        return false;
    context->load_id = extract->load.load_id;
    context->listed = columns_listed(job->table, &job->arena);
    context->existing = target->schema;
    context->find_sizes = target_find_sizes;
    context->find_fingerprints = target_find_fingerprints;
    extract->base = base_choose(job, target, extract->source->is_incremental);
    if (!base_holds_files(job, &extract->base, target, &holds_files, err))
        return false;
    context->target = holds_files ? target : NULL;
    context->base_load_id = extract->base.load_id;
    context->sync_state = extract->base.sync_state;
    if (!extract->source->driver->describe(extract->source, context, err))
        return base_refuse_skip(job, &extract->base, target, err);
    target_release(target);
    *target = (Target){0};
    return columns_plan(job, context, extract->source, &extract->plan, err) ||
           (extract->source->name && error_prefix(err, "%s", extract->source->name));
}

/* The loaded columns, as the stored hashes take them. */
static const char *describe_columns(Extract *extract)
{
    Schema schema = extract->plan.schema;
    SCOPED(buffer_release) Buffer text = {0};

    for (const Column *column = schema.columns; column < schema.columns + schema.count; column++) {
        buffer_add_quoted(&text, column->name, '"');
        buffer_add_text(&text, column_type_label(column->type).text);
    }
    return arena_copy(&extract->job->arena, buffer_text(&text));
}

static void begin_manifest(Extract *extract, int64_t started_ms)
{
    Job *job = extract->job;

    extract->manifest = (Manifest){
        .load_id = extract->load.load_id,
        .table = job->table->name,
        .mode = job->table->mode,
        .scheduled_ms = job->spec.scheduled_ms,
        .extracted_ms = started_ms,
        .settings_hash = table_manifest_hash(job->table, describe_columns(extract), &job->arena),
        .declared_rows = COUNT_UNKNOWN,
        .control_totals = json_array(),
        .files = json_array(),
        .sync_state = json_object(),
    };
}

static bool open_reducer(Extract *extract, Error *err)
{
    const ModeDriver *mode = mode_driver(extract->manifest.mode);

    extract->reducer_context = (ReducerContext){
        .job = extract->job,
        .input = extract->plan.schema,
        .load_id = extract->load.load_id,
        .load_folder = extract->load.folder,
        .settings_hash = extract->manifest.settings_hash,
        .base_load_id = extract->context.base_load_id,
        .sync_state = extract->context.sync_state,
    };
    return !mode->open_reducer ||
           mode->open_reducer(&extract->reducer_context, &extract->reducer, err);
}

static bool open_outputs(Extract *extract, Error *err)
{
    Job *job = extract->job;
    Schema rows = extract->reducer ? extract->reducer->schema : extract->plan.schema;
    size_t count = extract->reducer ? 1 : extract->source->thread_count;
    int64_t part_size = job->table->extract.part_size;
    const PartFormat *format = part_format_default();
    Schema schema;

    if (!output_schema(job, format, rows, &schema, err))
        return false;
    extract->outputs = arena_new(&job->arena, count, sizeof(Output));
    extract->output_count = count;
    for (size_t thread = 0; thread < count; thread++) {
        extract->outputs[thread] = (Output){
            .layout = {format, extract->load.folder, schema, thread, part_size},
            .numbers_rows = schema.count > rows.count,
            .thread_count = count,
        };
        output_open(&extract->outputs[thread]);
    }
    if (extract->reducer)
        extract->reducer->output = &extract->outputs[0].sink;
    return true;
}

static void open_checkers(Extract *extract)
{
    size_t count = extract->source->thread_count;

    extract->checkers = arena_new(&extract->job->arena, count, sizeof(RowChecker));
    extract->checker_count = count;
    for (size_t thread = 0; thread < count; thread++) {
        extract->checkers[thread] = (RowChecker){
            .source = extract->source,
            .plan = &extract->plan,
            .rejects = &extract->rejects,
            .stopping = &extract->stopping,
            .next = extract->reducer ? &extract->reducer->sink : &extract->outputs[thread].sink,
            .next_lock = extract->reducer && count > 1 ? &extract->reducer_lock : NULL,
        };
        row_checker_open(&extract->checkers[thread]);
    }
}

/* A reducer's state is not saved, so a load that has one starts again from its first row. */
static void allow_resuming(Extract *extract)
{
    Job *job = extract->job;
    UnfinishedLoad *load = &extract->load;

    if (!extract->source->driver->bookmark || extract->reducer || extract->checker_count > 1)
        return;
    load->source = extract->source;
    load->checker = &extract->checkers[0];
    load->output = &extract->outputs[0];
    load->resume_hash = table_resume_hash(job->table, describe_columns(extract), &job->arena);
    load->output->after_part = unfinished_load_checkpoint;
    load->output->context = load;
}

static bool read_rows(void *context, size_t thread, Error *err)
{
    Extract *extract = context;
    RowChecker *checker = &extract->checkers[thread];
    bool ok = extract->source->driver->read(extract->source, thread, &checker->input, err);

    row_checker_report(checker);
    return ok;
}

static void report_truncations(Extract *extract)
{
    int64_t total = 0;

    for (size_t i = 0; i < extract->plan.schema.count; i++) {
        int64_t count = 0;

        for (size_t thread = 0; thread < extract->checker_count; thread++)
            count += extract->checkers[thread].columns[i].truncated;
        if (count == 0)
            continue;

        const char *sentence =
            arena_printf(&extract->job->arena, "column %s: %s value%s truncated to %zu bytes",
                         extract->plan.schema.columns[i].name, units_count(count).text,
                         text_plural(count), extract->plan.rules[i].max_bytes);
        job_warn(extract->job, "%s", sentence);
        manifest_add_note(&extract->manifest, sentence);
        total += count;
    }
    if (total > 0)
        job_count(extract->job, "truncated_values", total);
}

static bool conclude(Extract *extract, Error *err)
{
    Manifest *manifest = &extract->manifest;

    for (size_t thread = 0; thread < extract->checker_count; thread++)
        manifest->source_rows += extract->checkers[thread].rows_read;
    manifest->rejected_rows = extract->rejects.count;
    if (!rejects_conclude(&extract->rejects, manifest->source_rows, err) ||
        !extract->source->driver->conclude(extract->source, manifest, err))
        return false;

    Schema loaded = extract->plan.schema;
    Basis basis = basis_new(extract->job, &extract->connection, loaded, manifest);
    SCOPED(document_release)
    json_t *omitted = basis_list_omitted(&extract->job->arena, extract->source->schema, loaded);

    basis.omitted = omitted;
    extract->reducer_context.repeats_head = base_is_repeated(&extract->base, &basis);
    if (extract->reducer && !extract->reducer->finish(extract->reducer, manifest, err))
        return false;
    if (extract->base.why_full)
        manifest->note = arena_printf(&manifest->arena, "full load: %s", extract->base.why_full);
    report_truncations(extract);
    return outputs_conclude(extract->outputs, extract->output_count, manifest, err) &&
           base_record(extract->job, &extract->base, &basis, manifest, err);
}

static bool write_manifest(Extract *extract, Error *err)
{
    crash_point("extract.before_manifest");
    if (!manifest_write(extract->load.folder, &extract->manifest, err))
        return false;
    crash_point("extract.after_manifest");
    return unfinished_load_finish(&extract->load, err);
}

static void report(Job *job, const Manifest *manifest)
{
    int64_t part_bytes = 0;

    for (size_t i = 0; i < manifest->part_count; i++)
        part_bytes += manifest->parts[i].bytes;
    job_count(job, "source_rows", manifest->source_rows);
    job_count(job, "source_bytes", manifest->source_bytes);
    job_count(job, "rejected_rows", manifest->rejected_rows);
    job_count(job, "part_bytes", part_bytes);
    json_object_set_new(job->result.output, "load_id", json_string(manifest->load_id));
    if (manifest->rejected_rows > 0)
        job_warn(job, "%s bad row%s rejected; see: nightjar rejects %s %s --date %s",
                 units_count(manifest->rejected_rows).text, text_plural(manifest->rejected_rows),
                 job->spec.dag, manifest->table, job->spec.date);
    log_info("read %s row%s (%s) into %zu part%s (%s) as load %s",
             units_count(manifest->source_rows).text, text_plural(manifest->source_rows),
             units_size(manifest->source_bytes).text, manifest->part_count,
             text_plural((int64_t)manifest->part_count), units_size(part_bytes).text,
             manifest->load_id);
}

static bool fill_load(Extract *extract, int64_t started_ms, Error *err)
{
    rejects_open(&extract->rejects, extract->job, extract->load.folder);
    if (!describe_source(extract, err))
        return false;
    begin_manifest(extract, started_ms);
    if (!folder_create(extract->load.folder, err) || !open_reducer(extract, err) ||
        !open_outputs(extract, err))
        return false;
    open_checkers(extract);
    allow_resuming(extract);
    return unfinished_load_take_over(&extract->load, err) &&
           parallel_run(extract->checker_count, read_rows, extract, &extract->stopping, err) &&
           conclude(extract, err) && write_manifest(extract, err);
}

bool step_extract(Job *job, Error *err)
{
    SCOPED(extract_release)
    Extract extract = {.job = job, .reducer_lock = PTHREAD_MUTEX_INITIALIZER};
    int64_t started_ms = clock_now_ms();

    if (!open_source(&extract, err))
        return false;
    unfinished_load_begin(&extract.load, job);
    if (!fill_load(&extract, started_ms, err)) {
        unfinished_load_abandon(&extract.load, extract.rejects.file != NULL, err);
        return false;
    }
    report(job, &extract.manifest);
    return true;
}
