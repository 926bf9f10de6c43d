#include "tasks/warehouses/bigquery/queries.h"

#include <string.h>

#include "base/document.h"
#include "base/sensitive.h"
#include "tasks/rows/value.h"

bool bigquery_run_sql(BigQuery *bigquery, const JobRequest *request, const char *sql,
                      JobOutcome *out, Error *err)
{
    SCOPED(document_release)
    json_t *settings =
        json_pack("{s:o, s:b, s:b, s:{s:s, s:s}}", "query", document_new_text(sql), "useLegacySql",
                  false, "useQueryCache", false, "defaultDataset", "projectId", bigquery->project,
                  "datasetId", bigquery->datasets[AREA_PUBLIC]);

    return bigquery_run_job(bigquery, request, "query", settings, out, err);
}

static void add_row(Arena *arena, Rows *rows, const json_t *fields)
{
    rows->width = json_array_size(fields);

    const char **cells = rows_add(arena, rows);
    for (size_t i = 0; i < rows->width; i++)
        cells[i] = arena_copy(arena, document_text(json_array_get(fields, i), "v", NULL));
}

bool bigquery_query(Warehouse *warehouse, const char *sql, Rows *out, Error *err)
{
    BigQuery *bigquery = bigquery_of(warehouse);
    JobRequest request = {.name = "query", .repeatable = true};
    JobOutcome job;
    SCOPED(document_release) json_t *rows = json_array();

    if (!bigquery_run_sql(bigquery, &request, sql, &job, err))
        return false;

    const char *path =
        arena_printf(warehouse->arena, "queries/%s?location=%s", job.id, bigquery->location);
    if (!bigquery_get_pages(bigquery, path, "rows", rows, err))
        return false;
    *out = (Rows){0};
    for (size_t i = 0; i < json_array_size(rows); i++)
        add_row(warehouse->arena, out, json_object_get(json_array_get(rows, i), "f"));
    return true;
}

static bool put_page(const json_t *page, RowSink *into, int64_t *count, Error *err)
{
    const json_t *rows = json_object_get(page, "rows");

    for (size_t i = 0; i < json_array_size(rows); i++, ++*count) {
        const json_t *fields = json_object_get(json_array_get(rows, i), "f");
        Value text = value_of(document_text(json_array_get(fields, 0), "v", ""));

        if (!into->put(into, &text, err))
            return false;
    }
    return true;
}

bool bigquery_scan(Warehouse *warehouse, const char *sql, size_t batch_rows, RowSink *into,
                   Error *err)
{
    BigQuery *bigquery = bigquery_of(warehouse);
    JobRequest request = {.name = "query", .repeatable = true};
    JobOutcome job;
    SCOPED(document_release) json_t *page = NULL;
    int64_t count = 0;

    if (!bigquery_run_sql(bigquery, &request, sql, &job, err))
        return false;

    const char *path = arena_printf(warehouse->arena, "queries/%s?location=%s&maxResults=%zu",
                                    job.id, bigquery->location, batch_rows);
    for (const char *next = path; next; next = bigquery_next_page(bigquery, path, page)) {
        if (!bigquery_get_page(bigquery, next, &page, err) || !put_page(page, into, &count, err))
            return false;
    }
    return count == bigquery_integer(page, "totalRows") ||
           error_set(err, ERROR_TRANSIENT, "BigQuery sent only part of the answer of job %s",
                     job.id);
}

bool bigquery_execute(Warehouse *warehouse, const char *script, Error *err)
{
    /* One statement is atomic, but a script that fails may have done half of its work. */
    JobRequest request = {.name = "sql", .repeatable = !strchr(script, ';')};
    JobOutcome job;

    return bigquery_run_sql(bigquery_of(warehouse), &request, script, &job, err);
}

/* Not ASSERT, which is missing from the statements that a transaction is documented to allow. */
static void add_check(Buffer *script, Arena *arena, const char *condition,
                      const char *failure_message)
{
    buffer_printf(script,
                  "IF (%s) IS NOT TRUE THEN\n"
                  "  RAISE USING MESSAGE = %s;\n"
                  "END IF;\n",
                  condition, bigquery_dialect.quote_text(arena, failure_message));
}

/* With no exception handler, any error rolls the transaction back. */
static void write_script(Buffer *script, Arena *arena, const Plan *plan)
{
    buffer_add_text(script, "BEGIN TRANSACTION;\n");
    for (const PlanStep *step = plan->steps; step < plan->steps + plan->count; step++) {
        const char *condition = plan_step_condition(plan, step, "@@row_count");

        if (step->kind != PLAN_ASSERT)
            buffer_printf(script, "%s;\n", step->sql);
        if (condition)
            add_check(script, arena, condition, step->failure_message);
    }
    buffer_add_text(script, "COMMIT TRANSACTION;\n");
}

static bool is_failed_step(const Plan *plan, const char *message)
{
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->steps[i].failure_message &&
            sensitive_contains(message, plan->steps[i].failure_message))
            return true;
    }
    return false;
}

bool bigquery_run_plan(Warehouse *warehouse, const Plan *plan, Error *err)
{
    const AttemptSpec *spec = &warehouse->job->spec;
    SCOPED(buffer_release) Buffer script = {0};
    JobOutcome job;

    /* A finished job proves nothing: its tables may have been dropped and made again since. */
    JobRequest request = {
        .name = arena_printf(warehouse->arena, "commit_%s_%s",
                             spec->load_id ? spec->load_id : "none", plan_id(plan)),
        .earlier = EARLIER_RUNNING,
        .repeatable = true,
    };

    write_script(&script, warehouse->arena, plan);
    if (bigquery_run_sql(bigquery_of(warehouse), &request, buffer_text(&script), &job, err))
        return true;
    if (is_failed_step(plan, err->message))
        err->kind = ERROR_TRANSIENT;
    return false;
}
