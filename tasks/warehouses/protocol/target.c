#include "tasks/warehouses/protocol/target.h"

#include "base/document.h"
#include "tasks/warehouses/protocol/load.h"
#include "tasks/warehouses/sql.h"

struct TargetSession {
    Warehouse *warehouse;
    Ledger ledger;
};

static Schema data_columns(Job *job, const TableFacts *facts)
{
    Schema schema = {arena_new(&job->arena, facts->column_count, sizeof(Column)), 0};

    for (size_t i = 0; i < facts->column_count; i++) {
        Column column = {.name = facts->columns[i].name, .type = facts->columns[i].type};

        if (column.type.kind == TYPE_UNKNOWN)
            column.type.kind = TYPE_TEXT;
        if (!mode_adds_column(job_table_mode(job), column.name))
            schema.columns[schema.count++] = column;
    }
    return schema;
}

bool target_open(Job *job, Target *out, Error *err)
{
    struct TargetSession *session = arena_new(&job->arena, 1, sizeof *session);
    Ledger *ledger = &session->ledger;
    TableFacts facts;

    out->session = session;
    if (!warehouse_open_for(job, job->spec.table, &session->warehouse, err) ||
        !ledger_locate(session->warehouse, job->spec.table, ledger, err) ||
        !sql_describe(session->warehouse, &ledger->target, &facts, err))
        return false;
    if (!facts.exists)
        return true;
    if (!ledger_refresh(ledger, err))
        return false;

    out->exists = true;
    out->schema = data_columns(job, &facts);
    out->load_id = ledger->head.load_id;
    out->night = ledger->head.night;
    out->rolled_back = ledger->head.restored_seq != COUNT_UNKNOWN;
    out->sync_state =
        ledger->head.sync_state ? json_loads(ledger->head.sync_state, JSON_DECODE_ANY, NULL) : NULL;
    return true;
}

bool target_merged_files(Target *target, const json_t *sizes, json_t **out, Error *err)
{
    *out = json_array();
    return !target->exists || ledger_list_files(&target->session->ledger, sizes, *out, err);
}

void target_release(Target *target)
{
    if (target->session)
        warehouse_release(&target->session->warehouse);
    document_release(&target->sync_state);
    target->session = NULL;
}
