/* Runs a reducer in a temporary folder, as extract would, and keeps what it emits as text. */
#pragma once

#include <stdlib.h>

#include "base/document.h"
#include "base/files.h"
#include "tasks/modes/modes.h"
#include "tasks/rows/value.h"
#include "tests/unit/unit.h"

typedef struct {
    RowSink output;
    Job job;
    ReducerContext context;
    Reducer *reducer;
    Manifest manifest;
    json_t *sync_state;
    Buffer emitted; /* A line for each row: values between commas, and ~ for NULL. */
    int loads;
    Error err;
} Rig;

static inline bool rig_record(RowSink *sink, const Value *row, Error *err)
{
    Rig *rig = (Rig *)sink;
    size_t count = rig->reducer->schema.count;

    (void)err;
    for (size_t i = 0; i < count; i++) {
        Value shown = row[i].bytes ? row[i] : value_of("~");

        buffer_add(&rig->emitted, shown.bytes, shown.size);
        buffer_add_char(&rig->emitted, i + 1 < count ? ',' : '\n');
    }
    return true;
}

/* `columns` are text, and end with NULL. */
static inline void rig_configure(Rig *rig, const char *settings, const char *const *columns)
{
    Schema *input = &rig->context.input;

    json_decref(rig->job.spec.table);
    rig->job.spec.table = json_loads(settings, 0, NULL);
    assert_non_null(rig->job.spec.table);
    assert_true(
        table_settings_read(rig->job.spec.table, &rig->job.arena, &rig->job.table, &rig->err));
    for (*input = (Schema){0}; *columns; columns++) {
        input->columns =
            arena_extend(&rig->job.arena, input->columns, input->count, sizeof(Column));
        input->columns[input->count++] = (Column){.name = *columns, .type.kind = TYPE_TEXT};
    }
}

static inline void rig_end_load(Rig *rig)
{
    if (rig->reducer)
        rig->reducer->close(rig->reducer);
    rig->reducer = NULL;
    manifest_release(&rig->manifest);
}

static inline bool rig_open(Rig *rig, Mode mode)
{
    rig_end_load(rig);
    rig->emitted.size = 0;
    rig->context.load_id = arena_printf(&rig->job.arena, "load%d", ++rig->loads);
    rig->manifest = (Manifest){.scheduled_ms = rig->loads, .sync_state = json_object()};
    if (!mode_driver(mode)->open_reducer(&rig->context, &rig->reducer, &rig->err))
        return false;
    rig->reducer->output = &rig->output;
    return true;
}

/* Takes a row in the form of `emitted`, where ? is an absent value. */
static inline bool rig_put(Rig *rig, const char *line)
{
    enum { WIDEST = 16 };
    Value row[WIDEST];

    for (size_t i = 0; i < rig->context.input.count; i++) {
        size_t size = strcspn(line, ",");

        row[i] = *line == '~' ? (Value){0} : *line == '?' ? VALUE_ABSENT : (Value){line, size};
        line += size + 1;
    }
    return rig->reducer->sink.put(&rig->reducer->sink, row, &rig->err);
}

static inline const char *rig_finish(Rig *rig)
{
    if (!rig->reducer->finish(rig->reducer, &rig->manifest, &rig->err))
        fail_msg("%s", rig->err.message);
    return buffer_text(&rig->emitted);
}

/* `lines` end with NULL. */
static inline const char *rig_load(Rig *rig, Mode mode, const char *const *lines)
{
    if (!rig_open(rig, mode))
        fail_msg("%s", rig->err.message);
    for (; *lines; lines++) {
        if (!rig_put(rig, *lines))
            fail_msg("%s", rig->err.message);
    }
    return rig_finish(rig);
}

/* Makes the last load the head. */
static inline void rig_publish(Rig *rig)
{
    json_decref(rig->sync_state);
    rig->context.sync_state = rig->sync_state = json_incref(rig->manifest.sync_state);
    rig->context.base_load_id = rig->context.load_id;
}

static inline int rig_set_up(void **state)
{
    Rig *rig = *state = calloc(1, sizeof *rig);
    const char *folder = mkdtemp(arena_copy(&rig->job.arena, "/tmp/nightjar-reducer-XXXXXX"));

    rig->output.put = rig_record;
    rig->job.result = attempt_result_new();
    rig->job.spec.baselines = folder;
    rig->context = (ReducerContext){.job = &rig->job, .load_folder = folder};
    return folder == NULL;
}

static inline int rig_tear_down(void **state)
{
    Rig *rig = *state;

    rig_end_load(rig);

    bool removed = path_remove(rig->context.load_folder, &rig->err);

    json_decref(rig->sync_state);
    json_decref(rig->job.spec.table);
    attempt_result_release(&rig->job.result);
    arena_release(&rig->job.arena);
    buffer_release(&rig->emitted);
    free(rig);
    return !removed;
}

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
