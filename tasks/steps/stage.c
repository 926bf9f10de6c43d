/* Loads exactly the manifest's parts into a fresh staging table. */
#include "base/crash_point.h"
#include "base/log.h"
#include "tasks/actions.h"
#include "tasks/progress.h"
#include "tasks/stores/landing.h"
#include "tasks/warehouses/open.h"
#include "tasks/warehouses/protocol/load.h"

static bool check_types(const Load *load, Error *err)
{
    const Connector *connector = load->warehouse->connection.connector;
    const Schema *schema = &load->manifest.schema;

    for (size_t i = 0; i < schema->count; i++) {
        const Column *column = &schema->columns[i];

        if (!connector_check_column_type(connector, column->name, column->type, err))
            return false;
    }
    return true;
}

static StageRequest make_request(const Load *load, const Landing *landing)
{
    Arena *arena = load->warehouse->arena;
    const Manifest *manifest = &load->manifest;
    const char **urls = arena_new(arena, manifest->part_count, sizeof *urls);
    int64_t bytes = 0;

    for (size_t i = 0; i < manifest->part_count; i++) {
        urls[i] = landing_part_url(landing, arena, &manifest->parts[i]);
        bytes += manifest->parts[i].bytes;
    }
    progress_expect_bytes(bytes);
    return (StageRequest){
        .table = load->staging, .manifest = manifest, .landing = landing, .urls = urls};
}

static bool stage(Job *job, Load *load, Error *err)
{
    Warehouse *warehouse = load->warehouse;
    Landing landing;

    if (!check_types(load, err) || !landing_find(job, load->settings, load->id, &landing, err))
        return false;
    if (landing.is_spool && warehouse_fetches_parts(warehouse))
        return error_set(err, ERROR_CONFIG,
                         "%s loads from a landing store, not from the spool: set `transfer.to`",
                         warehouse->connection.scheme);

    StageRequest request = make_request(load, &landing);
    request.parallel = (size_t)job->table->stage.parallel;
    log_info("loading %s rows from %s", units_count(load->manifest.rows).text, landing.url);
    if (!warehouse->driver->load(warehouse, &request, err))
        return err->kind == ERROR_MISSING && landing_redo(job, &landing);
    crash_point("stage.after_load");
    log_info("staged %s rows in %s", units_count(load->manifest.rows).text, load->staging.sql);
    return true;
}

bool step_stage(Job *job, Error *err)
{
    SCOPED(warehouse_release) Warehouse *warehouse = NULL;
    SCOPED(load_release) Load load = {0};

    if (!warehouse_open(job, job->table->publish.to, &warehouse, err) ||
        !load_open(warehouse, job->table, job->spec.load_id, &load, err))
        return false;
    if (!load_read_manifest(&load, err))
        return load_ask_for_remedy(&load);
    return stage(job, &load, err);
}
