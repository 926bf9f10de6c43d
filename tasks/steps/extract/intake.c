#include "tasks/steps/extract/intake.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "tasks/progress.h"
#include "tasks/rows/normalise.h"
#include "tasks/rows/normalise/plain.h"
#include "tasks/rows/value.h"

enum { ROWS_PER_REPORT = 256 };

void intake_report(Intake *intake)
{
    progress_add(intake->rows_read - intake->rows_reported, 0);
    intake->rows_reported = intake->rows_read;
}

static bool count_row(Intake *intake, Error *err)
{
    if (++intake->rows_read % ROWS_PER_REPORT == 0)
        intake_report(intake);
    return !atomic_load_explicit(intake->stopping, memory_order_relaxed) ||
           error_set(err, ERROR_TRANSIENT, "another lane has failed");
}

static void add_row_as_record(Buffer *into, const Value *row, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(into, i ? "," : "");
        buffer_add_text(into, row[i].bytes ? value_excerpt(row[i]).text : "");
    }
}

/* `row` may be NULL if the lane has the record. */
static bool set_aside(Intake *intake, const Value *row, Error *err)
{
    const Lane *lane = &intake->lane;
    SCOPED(buffer_release) Buffer rendered = {0};
    SCOPED(memory_release)
    char *place = lane->file ? memory_printf("%s:%" PRId64, lane->file, lane->line)
                             : memory_printf("row %" PRId64, intake->rows_read);

    if (err->kind != ERROR_DATA)
        return error_prefix(err, "%s", place);
    if (lane->record.bytes)
        return rejects_add(intake->rejects, place, lane->record, err);
    if (row)
        add_row_as_record(&rendered, row, intake->source->schema.count);
    return rejects_add(intake->rejects, place, value_of(buffer_text(&rendered)), err);
}

static bool reject(Lane *lane, Error *err)
{
    Intake *intake = (Intake *)lane;

    return count_row(intake, err) && set_aside(intake, NULL, err);
}

static size_t size_in_bytes(Value value, TypeKind kind)
{
    return kind == TYPE_BYTES ? value_bytes_size(value) : kind == TYPE_TEXT ? value.size : 0;
}

static bool is_too_long(const Intake *intake, size_t index)
{
    size_t limit = intake->plan->rules[index].max_bytes;
    Value value = intake->row[index];

    return limit && value.bytes &&
           size_in_bytes(value, intake->plan->schema.columns[index].type.kind) > limit;
}

static void truncate_value(Intake *intake, size_t index)
{
    ColumnType type = intake->plan->schema.columns[index].type;
    size_t limit = intake->plan->rules[index].max_bytes;
    Value *value = &intake->row[index];
    SCOPED(buffer_release) Buffer bytes = {0};
    Error impossible;

    intake->columns[index].truncated++;
    if (type.kind == TYPE_TEXT) {
        *value = value_cut_text(*value, limit);
        return;
    }
    value_add_bytes(&bytes, *value);
    *value = (Value){bytes.bytes, limit};
    value_normalise(value, type, &(Spelling){.format = "raw"}, &intake->columns[index].scratch,
                    &impossible);
}

/* Only a row that is good in every other way has values cut, so that only such cuts are counted. */
static bool apply_size_limits(Intake *intake, Error *err)
{
    const ColumnPlan *plan = intake->plan;

    for (size_t i = 0; i < plan->schema.count; i++) {
        const Column *column = &plan->schema.columns[i];

        if (!plan->rules[i].truncates && is_too_long(intake, i))
            return error_set(
                err, ERROR_DATA,
                "column %s: the value has %zu bytes, and max_bytes is %zu; raise it, or "
                "set overflow: truncate",
                column->name, size_in_bytes(intake->row[i], column->type.kind),
                plan->rules[i].max_bytes);
    }
    for (size_t i = 0; i < plan->schema.count; i++)
        if (is_too_long(intake, i))
            truncate_value(intake, i);
    return true;
}

static bool check_row(Intake *intake, const Value *raw, Error *err)
{
    const ColumnPlan plan = *intake->plan;

    for (size_t i = 0; i < plan.schema.count; i++) {
        const Column *column = &plan.schema.columns[i];
        IntakeColumn *state = &intake->columns[i];
        Value value = raw[plan.rules[i].from];

        intake->row[i] = value;
        if (!value.bytes || value_is_plain(value, column->type, &state->spelling) ||
            value_is_absent(value))
            continue;
        if (!value_normalise(&intake->row[i], column->type, &state->spelling, &state->scratch, err))
            return error_prefix(err, "column %s", column->name);
    }
    return !plan.limits_sizes || apply_size_limits(intake, err);
}

static bool pass_on(Intake *intake, Error *err)
{
    if (intake->next_lock)
        pthread_mutex_lock(intake->next_lock);

    bool ok = intake->next->put(intake->next, intake->row, err);
    if (intake->next_lock)
        pthread_mutex_unlock(intake->next_lock);
    if (!ok && err->kind == ERROR_DATA && intake->lane.file)
        error_prefix(err, "%s:%" PRId64, intake->lane.file, intake->lane.line);
    return ok;
}

static bool put(RowSink *sink, const Value *raw, Error *err)
{
    Intake *intake = (Intake *)sink;

    if (!count_row(intake, err))
        return false;
    return check_row(intake, raw, err) ? pass_on(intake, err) : set_aside(intake, raw, err);
}

void intake_open(Intake *intake)
{
    size_t count = intake->plan->schema.count;

    intake->lane = (Lane){.sink.put = put, .reject = reject};
    intake->row = memory_new(count, sizeof *intake->row);
    intake->columns = memory_new(count, sizeof *intake->columns);
    for (size_t i = 0; i < count; i++) {
        IntakeColumn *column = &intake->columns[i];

        column->spelling = intake->source->spelling;
        column->spelling.format = intake->plan->rules[i].format;
        if (column->spelling.seen_decimal_mark)
            column->spelling.seen_decimal_mark = &column->seen_decimal_mark;
    }
}

void intake_release(Intake *intake)
{
    for (size_t i = 0; i < intake->plan->schema.count; i++)
        buffer_release(&intake->columns[i].scratch);
    free(intake->columns);
    free(intake->row);
}
