/* The publish protocol: look, plan, and run the plan as one transaction that starts by advancing
 * each target's head from where it was seen. If another process got there first, look again. */
#include "base/crash_point.h"
#include "base/document.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "tasks/actions.h"
#include "tasks/warehouses/protocol/change.h"
#include "tasks/warehouses/protocol/versions.h"
#include "tasks/warehouses/sql.h"

enum { MAX_RACES_LOST = 5 };

typedef struct {
    Load load;
    bool is_published;
    Effect effect;
} Member;

/* The tables that become visible together: the job's own, and the rest of its publish.group. */
typedef struct {
    Warehouse *warehouse;
    Member *members;
    size_t count;
    Member *own;
    bool has_run_plan; /* In the latest try. */
} Group;

static void group_release(Group *group)
{
    for (size_t i = 0; i < group->count; i++)
        load_release(&group->members[i].load);
    warehouse_release(&group->warehouse);
}

static bool group_open(Job *job, Group *group, Error *err)
{
    const json_t *listed = document_get(job->spec.arguments, "group");

    if (!warehouse_open_for(job, job->spec.table, &group->warehouse, err))
        return false;
    group->members = arena_new(&job->arena, json_array_size(listed) + 1, sizeof(Member));
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const json_t *item = json_array_get(listed, i);
        Member *member = &group->members[group->count++];

        if (!load_open(group->warehouse, document_get(item, "table"),
                       document_text(item, "load_id", ""), &member->load, err))
            return false;
        member->load.accept = document_get(item, "accept");
        if (text_equal(member->load.table, job_table_name(job)))
            group->own = member;
    }
    if (group->own)
        return true;
    group->own = &group->members[group->count++];
    return load_open(group->warehouse, job->spec.table, job->spec.load_id, &group->own->load, err);
}

/* Reads every head. `*seqs` changes whenever one of them does. */
static bool look(Group *group, size_t *unpublished, int64_t *seqs, Error *err)
{
    *unpublished = 0;
    *seqs = 0;
    for (Member *member = group->members; member < group->members + group->count; member++) {
        if (!load_is_published(&member->load, &member->is_published, err))
            return false;
        *unpublished += !member->is_published;
        *seqs += member->load.ledger.head.seq;
    }
    return true;
}

static bool check_member(Member *member, Error *err)
{
    Load *load = &member->load;
    int64_t staged_rows;

    return load_read_manifest(load, err) && load_check_position(load, err) &&
           load_find_target(load, err) && load_check_base(load, err) &&
           load_find_staging(load, err) &&
           sql_count(load->warehouse, load->staging.sql, &staged_rows, err) &&
           load_check_staged_rows(load, staged_rows, err) && fit_check(load, err);
}

/* Everything about the load that somebody reading its counts should know. */
static bool write_note(const Load *load, const char **out, Error *err)
{
    SCOPED(buffer_release) Buffer note = {0};
    int64_t duplicates;

    if (!change_count_duplicates(load, &duplicates, err))
        return false;
    if (load->manifest.note)
        buffer_add_text(&note, load->manifest.note);
    if (duplicates > 0)
        sql_list_add(&note, "; ", "dedupe dropped %s row%s", units_count(duplicates).text,
                     text_plural(duplicates));
    for (size_t i = 0; i < json_array_size(load->accept); i++) {
        const json_t *waiver = json_array_get(load->accept, i);

        sql_list_add(&note, "; ", "%s waived by %s: %s", document_text(waiver, "check", ""),
                     document_text(waiver, "by", "somebody"), document_text(waiver, "reason", ""));
    }
    *out = note.size > 0 ? sql_list_keep(load->warehouse, &note) : NULL;
    return true;
}

static Entry entry_of(const Member *member, const char *backup)
{
    const Load *load = &member->load;
    const Manifest *manifest = &load->manifest;
    const AttemptSpec *spec = &load->warehouse->job->spec;
    SCOPED(memory_release)
    char *sync_state =
        json_dumps(manifest->sync_state, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);

    return (Entry){
        .seq = load->ledger.head.seq + 1,
        .load_id = load->id,
        .run = spec->run,
        .night = spec->date,
        .is_slice = manifest->mode == MODE_NIGHTLY,
        .scheduled_ms = manifest->scheduled_ms,
        .extracted_ms = manifest->extracted_ms,
        .accepted_rows = manifest->source_rows - manifest->rejected_rows,
        .target_rows = member->effect.target_rows,
        .sync_state = json_is_null(manifest->sync_state)
                          ? NULL
                          : arena_copy(load->warehouse->arena, sync_state),
        .backup = backup,
        .restored_seq = COUNT_UNKNOWN,
    };
}

static bool plan_member(Member *member, Plan *plan, Posting *posting, AuditRow *row, Error *err)
{
    Load *load = &member->load;
    const char *backup = NULL;

    if (!ledger_prepare(&load->ledger, err) || !audit_prepare(&load->ledger, err))
        return false;
    sql_assert_count(plan, load->staging.sql, load->manifest.rows,
                     sql_format(load->warehouse, "the staging table of %s changed", load->table));
    if (!fit_prepare_target(load, plan, err) || !versions_plan_backup(load, plan, &backup, err) ||
        !change_plan(load, plan, &member->effect, err))
        return false;

    *posting = (Posting){&load->ledger, entry_of(member, backup), load->manifest.files};
    *row = (AuditRow){
        .ledger = &load->ledger,
        .table = load->table,
        .run = posting->entry.run,
        .load_id = load->id,
        .status = AUDIT_PUBLISHED,
        .seq = posting->entry.seq,
        .effect = &member->effect,
        .manifest = &load->manifest,
    };
    return write_note(load, &row->note, err);
}

static bool blame(const Group *group, const Member *member, Error *err)
{
    return member != group->own && error_prefix(err, "%s, of the same group", member->load.table);
}

static bool publish_once(Group *group, Error *err)
{
    Warehouse *warehouse = group->warehouse;
    Member *end = group->members + group->count;
    Posting *postings = arena_new(warehouse->arena, group->count, sizeof *postings);
    AuditRow *rows = arena_new(warehouse->arena, group->count, sizeof *rows);
    Plan plan = {.arena = warehouse->arena};
    Plan changes = {.arena = warehouse->arena};
    size_t count = 0;

    group->has_run_plan = false;
    for (Member *member = group->members; member < end; member++)
        member->load.remedy = REMEDY_NONE;
    for (Member *member = group->members; member < end; member++) {
        if (!member->is_published && !check_member(member, err))
            return blame(group, member, err);
    }
    for (Member *member = group->members; member < end; member++) {
        if (member->is_published)
            continue;
        ledger_plan_advance(&member->load.ledger, &plan);
        if (!plan_member(member, &changes, &postings[count], &rows[count], err))
            return blame(group, member, err);
        count++;
    }
    /* What may be refused for other tables' sake comes before the costly statements. */
    ledger_plan_postings(&plan, postings, count);
    plan_append(&plan, &changes);
    if (!audit_plan_rows(&plan, rows, count, err))
        return false;
    crash_point("publish.before_transaction");
    group->has_run_plan = true;
    return warehouse->driver->run(warehouse, &plan, err);
}

/* Replaces the error of a plan that was undone, if it has a cause that can be mended. */
static bool explain_failure(Group *group, Error *err)
{
    Member *end = group->members + group->count;
    Error cause;

    for (Member *member = group->members; group->has_run_plan && member < end; member++) {
        if (member->is_published || change_check_deletions(&member->load, &cause) ||
            member->load.remedy == REMEDY_NONE)
            continue;
        *err = cause;
        return blame(group, member, err);
    }
    return false;
}

/* Whatever went wrong, if a head has moved it was decided on stale facts, or the reply to our own
 * commit was lost. */
static bool publish(Group *group, Error *err)
{
    size_t unpublished;
    int64_t seqs;

    if (!look(group, &unpublished, &seqs, err))
        return false;
    for (int races = 0; unpublished > 0; races++) {
        int64_t seqs_before = seqs;
        Error ignored;

        if (publish_once(group, err))
            return true;
        if (races == MAX_RACES_LOST || !look(group, &unpublished, &seqs, &ignored))
            return false;
        if (seqs == seqs_before)
            return explain_failure(group, err);
    }
    return true;
}

static bool tidy(Member *member, Error *err)
{
    Load *load = &member->load;

    if (!load->warehouse->driver->drop(load->warehouse, &load->staging, err))
        return false;
    crash_point("publish.after_drop");
    return versions_prune(&load->ledger, load->settings, err);
}

static bool report(Job *job, Member *own, Error *err)
{
    AuditWord word = {.effect = own->effect};

    if (own->is_published && !audit_find_load(&own->load.ledger, own->load.id, &word, err))
        return false;
    job_count(job, "inserted", word.effect.inserted);
    job_count(job, "updated", word.effect.updated);
    job_count(job, "deleted", word.effect.deleted);
    job_count(job, "target_rows", word.effect.target_rows);
    log_info("%s load %s: %s inserted, %s updated, %s deleted, %s rows in %s",
             own->is_published ? "found the commit of" : "published", own->load.id,
             units_count(word.effect.inserted).text, units_count(word.effect.updated).text,
             units_count(word.effect.deleted).text, units_count(word.effect.target_rows).text,
             own->load.ledger.label);
    return true;
}

bool step_publish(Job *job, Error *err)
{
    SCOPED(group_release) Group group = {0};
    Error untidy;

    if (!group_open(job, &group, err))
        return false;
    if (!publish(&group, err)) {
        for (size_t i = 0; i < group.count; i++)
            load_ask_for_remedy(&group.members[i].load);
        return false;
    }
    crash_point("publish.after_commit");
    if (!tidy(group.own, &untidy))
        job_warn(job, "published, but left a staging table or an old version: %s", untidy.message);
    crash_point("publish.after_tidy");
    return report(job, group.own, err);
}
