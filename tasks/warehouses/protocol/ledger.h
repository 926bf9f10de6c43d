/* What the warehouse remembers about one target, in three private tables:
 *
 *   the head        a sequence number, advanced by compare-and-set: the lock
 *   nightjar_loads  an entry for each sequence number, saying which load it was; insert-only
 *   nightjar_files  the files that each entry was read from; insert-only
 *
 * A rollback is an entry too. The entries between it and the one that it restored no longer stand.
 * Whatever is read after ledger_refresh is still true if the head can then be advanced. */
#pragma once

#include "tasks/warehouses/warehouse.h"

enum { LEDGER_FORMAT = 1 };

typedef struct {
    int64_t seq;
    const char *load_id; /* NULL if there is no such entry. */
    const char *run;
    const char *night;
    bool is_slice;        /* It replaced that night's rows only, and its backup holds no others. */
    int64_t scheduled_ms; /* These two are its position. */
    int64_t extracted_ms;
    int64_t accepted_rows; /* The source's, less those rejected. */
    int64_t target_rows;
    const char *sync_state; /* JSON, or NULL. */
    const char *backup;     /* The table that keeps the version before this one, or NULL. */
    int64_t restored_seq;   /* Of a rollback; otherwise COUNT_UNKNOWN. */
} Entry;

typedef struct {
    Warehouse *warehouse;
    TableName target;
    const char *label;    /* The target, for messages. */
    const char *identity; /* The target, as a quoted value in the tables. */
    const char *tag;      /* The target, as a short hash in the names of tables. */
    const char *prefix;   /* Of the names of private tables. */
    const char *audit;    /* The name of load_audit. */
    TableName heads;
    TableName loads;
    TableName files;
    bool has_head;
    Entry head;
} Ledger;

/* For the target of a table with these settings. Reads nothing yet. The self-test keeps its
 * records apart with a `scratch_prefix`, which no DAG file can set. */
bool ledger_locate(Warehouse *warehouse, const json_t *settings, Ledger *out, Error *err);

/* Reads the head. */
bool ledger_refresh(Ledger *ledger, Error *err);

/* Creates whatever a first publish lacks. */
bool ledger_prepare(Ledger *ledger, Error *err);

bool ledger_find_seq(Ledger *ledger, int64_t seq, Entry *out, Error *err);
bool ledger_find_load(Ledger *ledger, const char *load_id, Entry *out, Error *err);

/* Each of these finds the latest load that still stands: of all, of a night, and of the latest
 * night that is not after a time. */
bool ledger_find_last(Ledger *ledger, Entry *out, Error *err);
bool ledger_find_night(Ledger *ledger, const char *night, Entry *out, Error *err);
bool ledger_find_until(Ledger *ledger, int64_t scheduled_ms, Entry *out, Error *err);

/* Appends {name, bytes, fingerprint, night} for each file of one of these sizes whose load stands.
 */
bool ledger_list_files(Ledger *ledger, const json_t *sizes, json_t *into, Error *err);

/* The backups of the latest `count` loads that still stand, one to a row. */
bool ledger_list_backups(Ledger *ledger, int64_t count, Rows *out, Error *err);

/* Adds the compare-and-set, from the head as last read. */
void ledger_plan_advance(Ledger *ledger, Plan *plan);

/* An entry to add, with the manifest's list of files if it has one. */
typedef struct {
    Ledger *ledger;
    Entry entry;
    const json_t *files;
} Posting;

/* One INSERT for each table, since a warehouse may ration its statements. */
void ledger_plan_postings(Plan *plan, const Posting *postings, size_t count);
