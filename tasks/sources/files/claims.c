#include "tasks/sources/files/claims.h"

#include <ctype.h>

#include "base/document.h"
#include "base/text.h"
#include "tasks/rows/value.h"
#include "tasks/sources/files/drop.h"

enum { SUM_PRECISION = 38 };

/* One statement, and what was found in the files that it speaks for. */
typedef struct {
    Statements *statements;
    const Voucher *voucher;
    const json_t *statement;
    int64_t rows;
    int64_t rows_passed_over;
    Sum sum;
    const char *sha256; /* NULL for several files. */
    const char *night;
    Manifest *manifest;
} Hearing;

static void add_claim(const Hearing *hearing, const char *what, Value stated, const char *found)
{
    json_array_append_new(hearing->manifest->claims,
                          json_pack("{ss ss ss% ss}", "what", what, "where",
                                    document_text(hearing->statement, "where", ""), "stated",
                                    stated.bytes, stated.size, "found", found));
}

/* The canonical text of a capture, which is NULL if there is none. */
static bool read_stated(const Hearing *hearing, const char *capture, ColumnType type, Value *out,
                        Error *err)
{
    Statements *statements = hearing->statements;
    Spelling spelling = statements->spelling;

    *out = value_of(document_text(hearing->statement, capture, NULL));
    spelling.format = hearing->voucher->settings->format;
    spelling.blank_is_null = false;
    spelling.null_values = (ValueList){0};
    statements->seen_decimal_mark = 0;
    if (text_equal(capture, "rows") && out->bytes && strchr(out->bytes, ','))
        spelling = (Spelling){.thousands_mark = ","};
    return !out->bytes || value_normalise(out, type, &spelling, &statements->scratch, err) ||
           error_prefix(err, "%s: %s", document_text(hearing->statement, "where", ""), capture);
}

static bool hear_rows(const Hearing *hearing, int64_t *declared, Error *err)
{
    Value stated;

    if (!read_stated(hearing, "rows", (ColumnType){.kind = TYPE_INTEGER}, &stated, err))
        return false;
    if (stated.bytes) {
        add_claim(hearing, "rows", stated, sum_text(hearing->rows).text);
        *declared =
            (int64_t)((uint64_t)MAX(*declared, 0) +
                      (uint64_t)(MAX(value_integer(stated), 0) - hearing->rows_passed_over));
    }
    return true;
}

static bool hear_sum(const Hearing *hearing, Error *err)
{
    Arena *arena = &hearing->manifest->arena;
    SCOPED(buffer_release) Buffer scratch = {0};
    Value stated;

    if (!hearing->voucher->summed)
        return true;

    ColumnType type = {TYPE_DECIMAL, SUM_PRECISION, hearing->voucher->summed->type.scale};
    Value found = value_of(arena_printf(arena, "%se-%d", sum_text(hearing->sum).text, type.scale));
    if (!read_stated(hearing, "sum", type, &stated, err) ||
        !value_normalise(&found, type, &(Spelling){0}, &scratch, err))
        return false;
    if (stated.bytes)
        add_claim(hearing, arena_printf(arena, "sum of %s", hearing->voucher->summed->name), stated,
                  arena_copy_bytes(arena, found.bytes, found.size));
    return true;
}

static bool hear_digest(const Hearing *hearing, Error *err)
{
    char *stated =
        arena_copy(&hearing->manifest->arena, document_text(hearing->statement, "sha256", NULL));

    if (!stated)
        return true;
    if (!hearing->sha256)
        return error_set(err, ERROR_CONFIG,
                         "one sha256 cannot speak for several files; make extract.control.file a "
                         "suffix, such as .sha256");
    for (char *c = stated; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    add_claim(hearing, "sha256", value_of(stated), hearing->sha256);
    return true;
}

static bool hear(const Hearing *hearing, int64_t *declared, Error *err)
{
    Value date;

    if (!hear_rows(hearing, declared, err) || !hear_sum(hearing, err) ||
        !hear_digest(hearing, err) ||
        !read_stated(hearing, "date", (ColumnType){.kind = TYPE_DATE}, &date, err))
        return false;
    if (date.bytes)
        add_claim(hearing, "date", date, hearing->night);
    return true;
}

static void take_in_file(Hearing *hearing, const json_t *facts, bool is_alone)
{
    Findings findings = findings_restore(facts);
    bool is_trailer = hearing->voucher == &hearing->statements->trailer;

    hearing->rows += findings.rows;
    hearing->rows_passed_over += document_flag(facts, "passed_over", false) ? findings.rows : 0;
    hearing->sum += is_trailer ? findings.trailer_sum : findings.control_sum;
    hearing->sha256 =
        is_alone ? document_text(facts, is_trailer ? "text_sha256" : "file_sha256", NULL) : NULL;
}

static bool hear_trailers(Hearing blank, const json_t *files, int64_t *declared, Error *err)
{
    size_t i;
    json_t *facts;

    json_array_foreach (files, i, facts) {
        Hearing hearing = blank;

        hearing.voucher = &blank.statements->trailer;
        hearing.statement = json_object_get(facts, "trailer");
        take_in_file(&hearing, facts, true);
        if (hearing.statement && !hear(&hearing, declared, err))
            return false;
    }
    return true;
}

static const char *control_name_at(const Hearing *hearing, const json_t *files, size_t index)
{
    const char *file = document_text(json_array_get(files, index), "name", NULL);

    return file ? drop_control_name(hearing->statements->extract, &hearing->manifest->arena, file)
                : NULL;
}

/* Files that share a control file are neighbours. */
static bool hear_controls(Hearing blank, Store *store, const json_t *files, int64_t *declared,
                          Error *err)
{
    const char *name;

    for (size_t next = 0; (name = control_name_at(&blank, files, next));) {
        SCOPED(document_release) json_t *statement = NULL;
        Hearing hearing = blank;

        if (!statements_read_control(blank.statements, store, name, &statement, err))
            return false;
        hearing.voucher = &blank.statements->control;
        hearing.statement = statement;
        for (size_t first = next; text_equal(control_name_at(&blank, files, next), name); next++)
            take_in_file(&hearing, json_array_get(files, next), next == first);
        if (!hear(&hearing, declared, err))
            return false;
    }
    return true;
}

bool claims_make(Statements *statements, Store *store, const json_t *files, const char *night,
                 Manifest *manifest, Error *err)
{
    Hearing blank = {.statements = statements, .night = night, .manifest = manifest};
    int64_t by_control = COUNT_UNKNOWN;

    if (!hear_trailers(blank, files, &manifest->declared_rows, err) ||
        !hear_controls(blank, store, files, &by_control, err))
        return false;
    if (manifest->declared_rows == COUNT_UNKNOWN)
        manifest->declared_rows = by_control;
    return true;
}
