/* What a sender says about its files in trailers and control files, and what reading them finds.
 * A statement is {"where", and any of "rows", "sum", "sha256" and "date"}, as they were written. */
#pragma once

#include "tasks/rows/totals.h"
#include "tasks/sources/files/file_reader.h"
#include "tasks/sources/files/pattern.h"
#include "tasks/sources/source.h"

/* One of `trailer` and `control`. */
typedef struct {
    const char *key;
    const ControlSettings *settings;
    Pattern pattern;
    const Column *summed; /* NULL unless the pattern captures a sum. */
    size_t summed_index;
} Voucher;

typedef struct {
    const ExtractSettings *extract;
    Voucher trailer;
    Voucher control;
    Spelling spelling;
    char seen_decimal_mark;
    Buffer scratch;
} Statements;

/* `out` must be zeroed; release it either way. */
bool statements_open(Statements *out, const ExtractSettings *extract, Error *err);

/* Once the source's types are final. */
bool statements_choose_columns(Statements *statements, const Source *source, Error *err);

/* Of one file, over all its records. */
typedef struct {
    int64_t rows;
    Sum trailer_sum;
    Sum control_sum;
} Findings;

/* `row` is as the source spells it, or NULL for a record that made none. */
void findings_add(Findings *findings, Statements *statements, const Value *row);
void findings_save(const Findings *findings, json_t *facts);
Findings findings_restore(const json_t *facts);

/* After the last record: adds the file's "trailer" to its facts, if the table has one. */
bool statements_read_trailer(Statements *statements, const FileReader *reader, json_t *facts,
                             Error *err);

/* A new statement. */
bool statements_read_control(Statements *statements, Store *store, const char *name, json_t **out,
                             Error *err);

void statements_release(Statements *statements);
