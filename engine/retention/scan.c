#include "engine/retention/scan.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/document.h"
#include "engine/state/home.h"

typedef struct {
    const char *key;
    int default_hours;
} Period;

/* A night's parts are gone before the next night needs their room. */
static const Period spool_period = {"retention.spool", 12};
static const Period landing_period = {"retention.landing", 24};
static const Period staging_period = {"retention.staging", 24};
static const Period logs_period = {"retention.logs", 30 * 24};
static const Period runs_period = {"retention.runs", 400 * 24};

/* Longer than any errand is given. */
enum { ERRAND_LIFETIME_MS = 2 * HOUR_MS };

/* A link may lead to a disk that holds other things too, so only these names are ever removed. */
#define DIGITS "+([0-9])"
#define RUN_NAME DIGITS "-" DIGITS "-" DIGITS "?(T" DIGITS "?(b))"
#define SPOOL_ENTRY "@(" DIGITS "x+([0-9a-f])|@(unfinished|sighting)-" RUN_NAME ".json*)"

static int64_t length_ms(const Survey *survey, Period period)
{
    return document_duration_ms(survey->dag->settings, period.key,
                                (int64_t)period.default_hours * HOUR_MS);
}

static bool has_lapsed(Survey *survey, int64_t since_ms, Period period)
{
    if (since_ms == NEVER_MS)
        return false;

    int64_t due_ms = since_ms + length_ms(survey, period);

    if (due_ms > survey->now_ms)
        survey->next_ms = MIN(survey->next_ms, due_ms);
    return due_ms <= survey->now_ms;
}

static int64_t cutoff_ms(const Survey *survey)
{
    return survey->now_ms - length_ms(survey, runs_period);
}

void survey_open(Survey *survey, Engine *engine, const Dag *dag, int64_t now_ms)
{
    *survey = (Survey){.engine = engine, .dag = dag, .now_ms = now_ms, .next_ms = NEVER_MS};
    state_begin(engine->state);
    survey->load_count = retention_loads(engine->state, &survey->arena, dag->name,
                                         cutoff_ms(survey), &survey->loads);
}

void survey_release(Survey *survey)
{
    arena_release(&survey->arena);
}

/* While its run goes on, a step that is being stopped may still be writing to an unpublished one.
 */
bool survey_wants_cleaned(Survey *survey, const StoredLoad *load)
{
    if (load->is_cleaned || load->fate == LOAD_OPEN)
        return false;
    if (load->fate == LOAD_PUBLISHED)
        return has_lapsed(survey, load->since_ms, landing_period);
    return !load->is_under_way && has_lapsed(survey, load->since_ms, staging_period);
}

/* The paths of what a folder holds under matching names, and then NULL. */
static const char **list_folder(Arena *arena, const char *folder, const char *pattern)
{
    DIR *listing = opendir(folder);
    const char **paths = arena_extend(arena, NULL, 0, sizeof(char *));
    size_t count = 0;

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (fnmatch(pattern, entry->d_name, FNM_EXTMATCH | FNM_PERIOD) != 0)
            continue;
        paths[count++] = path_resolve(arena, folder, entry->d_name);
        paths = arena_extend(arena, paths, count, sizeof(char *));
    }
    if (listing)
        closedir(listing);
    paths[count] = NULL;
    return paths;
}

static int64_t modified_ms(const char *path)
{
    struct stat file;

    return lstat(path, &file) == 0 ? (int64_t)file.st_mtime * SECOND_MS : NEVER_MS;
}

static void doom(json_t *doomed, const char *path)
{
    json_array_append_new(doomed, json_string(path));
}

/* The manifest and the rejected rows stay. */
static void doom_parts(Survey *survey, json_t *doomed, const char *folder)
{
    for (const char **path = list_folder(&survey->arena, folder, "part-*"); *path; path++)
        doom(doomed, *path);
}

/* Returns the folders of the loads that are still on record, as the keys of a new object. */
static json_t *judge_loads(Survey *survey, json_t *doomed, const char *spool)
{
    json_t *known = json_object();

    for (const StoredLoad *load = survey->loads; load < survey->loads + survey->load_count;
         load++) {
        const char *folder = arena_printf(&survey->arena, "%s/%s/%s", spool, load->table, load->id);

        json_object_set_new(known, folder, json_true());
        if (load->fate == LOAD_OPEN ||
            (load->fate != LOAD_REPLACED && !has_lapsed(survey, load->since_ms, spool_period)))
            continue;
        if (load->is_consulted)
            doom_parts(survey, doomed, folder);
        else if (file_exists(folder))
            doom(doomed, folder);
        if (!load->is_consulted && load->is_cleaned)
            retention_forget_load(survey->engine->state, load);
    }
    return known;
}

/* A folder that no extract has reported, or an extract's note. One that failed keeps its rejected
 * rows there, and the parts that its retry goes on from. */
static void judge_stray(Survey *survey, json_t *doomed, const char *table, const char *path)
{
    ExtractStanding maker =
        retention_maker_of(survey->engine->state, survey->dag->name, table, path_name(path));

    if (maker == EXTRACT_OPEN || !has_lapsed(survey, modified_ms(path), spool_period))
        return;
    if (maker == EXTRACT_OVERTAKEN)
        doom_parts(survey, doomed, path);
    else
        doom(doomed, path);
}

static void judge_spool(Survey *survey, json_t *doomed)
{
    Arena *arena = &survey->arena;
    const char *spool = home_spool(arena, survey->engine->home, survey->dag->name);
    SCOPED(document_release) json_t *known = judge_loads(survey, doomed, spool);

    for (const char **table = list_folder(arena, spool, "*"); *table; table++) {
        for (const char **path = list_folder(arena, *table, SPOOL_ENTRY); *path; path++) {
            if (!json_object_get(known, *path))
                judge_stray(survey, doomed, path_name(*table), *path);
        }
    }
}

/* Without its run, which has expired or was lost with state.db, a folder goes by its own age. */
static bool logs_have_lapsed(Survey *survey, const char *folder)
{
    int64_t ended_ms =
        retention_run_ended_ms(survey->engine->state, survey->dag->name, path_name(folder));

    if (ended_ms)
        return has_lapsed(survey, ended_ms, logs_period);
    ended_ms = modified_ms(folder);
    return has_lapsed(survey, ended_ms, logs_period) || has_lapsed(survey, ended_ms, runs_period);
}

static void judge_logs(Survey *survey, json_t *doomed)
{
    Arena *arena = &survey->arena;
    const char *dag = survey->dag->name;
    const char *runs = path_folder(arena, home_run_folder(arena, survey->engine->home, dag, "any"));

    for (const char **path = list_folder(arena, runs, RUN_NAME); *path; path++) {
        if (logs_have_lapsed(survey, *path))
            doom(doomed, *path);
    }
}

/* Those of engines that were killed. */
static void judge_errands(Survey *survey, json_t *doomed)
{
    Arena *arena = &survey->arena;
    const char *errands = home_errands(arena, survey->engine->home);

    for (const char **path = list_folder(arena, errands, "nightjar-*"); *path; path++) {
        if (modified_ms(*path) < survey->now_ms - ERRAND_LIFETIME_MS)
            doom(doomed, *path);
    }
}

json_t *survey_clear_home(Survey *survey)
{
    Engine *engine = survey->engine;
    json_t *doomed = json_array();

    retention_remove_runs(engine->state, engine->home, survey->dag->name, cutoff_ms(survey));
    judge_spool(survey, doomed);
    judge_logs(survey, doomed);
    judge_errands(survey, doomed);
    return doomed;
}
