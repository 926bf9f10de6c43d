/* The columns on which a source and a target are compared. */
#pragma once

#include "tasks/warehouses/comparison.h"

typedef struct {
    const TableColumn *target;
    TypeKind kind; /* That both sides are compared as. */
    size_t from;   /* Its place among the source's columns. */
    TypeKind from_kind;
    bool is_respelled; /* Only the target's warehouse can say what a source's text becomes. */
} ComparedColumn;

typedef struct {
    ComparedColumn *columns; /* The key's come first. */
    size_t count;
    size_t key_count; /* Without a key, the whole row serves as one. */
    bool has_key;
} Layout;

/* Takes the source's columns that the target has. `key` may be empty. */
bool layout_make(Warehouse *warehouse, const TableInfo *target, Schema source, TextList key,
                 Layout *out, Error *err);

/* The kind that a warehouse's column is read as, where the other side's is `given`. */
TypeKind layout_kind_of(const Warehouse *warehouse, const TableColumn *column, TypeKind given);

typedef enum { SIDE_SOURCE, SIDE_TARGET, SIDE_COUNT } Side;

/* A row as tasks/rows/compared.h writes it. */
typedef struct {
    Buffer text;
    size_t key_size; /* Of the part of the text that is the key. */
    Buffer scratch;
} RowText;

/* `row` has a value for each of the layout's columns, of that side's kind. */
void row_text_write(RowText *out, const Layout *layout, Side side, const Value *row,
                    FloatWriter *write_float);
void row_text_release(RowText *row);
