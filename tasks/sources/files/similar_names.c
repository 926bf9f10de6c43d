#include "tasks/sources/files/similar_names.h"

#include <string.h>

#include "base/buffer.h"
#include "base/files.h"
#include "base/text.h"
#include "tasks/sources/files/glob.h"
#include "tasks/sources/files/name_likeness.h"

/* Other dates leave room for a misspelt name, which may be the very file that is wanted. */
enum { MOST_SHOWN = 5, MOST_DATES_SHOWN = 3 };

typedef struct {
    const char *name;
    Likeness likeness;
    NameDistance distance;
} Candidate;

typedef struct {
    Candidate best[MOST_SHOWN + 1]; /* The last place is for the one that falls off. */
    size_t count;
} Shortlist;

typedef struct {
    NameParts wanted;
    bool wants_folders;
    bool shows_paths;
    bool is_empty;
    Shortlist other_dates;
    Shortlist other_names;
} Search;

/* Of two that are equally near, the later name comes first. */
static bool is_better(const Candidate *a, const Candidate *b)
{
    if (a->distance.days != b->distance.days)
        return a->distance.days < b->distance.days;
    if (a->likeness != b->likeness)
        return a->likeness < b->likeness;
    if (a->distance.number != b->distance.number)
        return a->distance.number < b->distance.number;
    return strcmp(a->name, b->name) > 0;
}

static void shortlist_offer(Shortlist *list, Candidate candidate, size_t limit)
{
    size_t at = list->count;

    for (; at > 0 && is_better(&candidate, &list->best[at - 1]); at--)
        list->best[at] = list->best[at - 1];
    list->best[at] = candidate;
    list->count = MIN(list->count + 1, limit);
}

static void consider(void *context, const StoreObject *object)
{
    Search *search = context;

    search->is_empty = false;
    if (search->wants_folders && !object->is_folder)
        return;

    NameParts found = name_parts(path_name(object->name));
    Candidate candidate = {search->shows_paths ? object->name : found.text,
                           name_likeness(&search->wanted, &found),
                           name_distance(&search->wanted, &found)};

    if (candidate.likeness == LIKENESS_SAME_LETTERS)
        shortlist_offer(&search->other_dates, candidate, MOST_DATES_SHOWN);
    else if (candidate.likeness != LIKENESS_NONE)
        shortlist_offer(&search->other_names, candidate, MOST_SHOWN);
}

static void search_beside(Search *search, Store *store, Arena *arena, const char *glob)
{
    search->shows_paths = search->wants_folders || strchr(glob + glob_fixed_length(glob), '/');
    search->is_empty = true;
    if (!glob_visit_folders(store, arena, glob, consider, search, &(Error){0}))
        search->is_empty = false;
}

static const char *describe(Arena *arena, const Search *search)
{
    SCOPED(buffer_release) Buffer names = {0};
    const char *what = search->wants_folders ? "folders" : "names";
    const Shortlist *dates = &search->other_dates;
    size_t count = MIN(dates->count + search->other_names.count, MOST_SHOWN);

    for (size_t i = 0; i < count; i++) {
        const Candidate *shown =
            i < dates->count ? &dates->best[i] : &search->other_names.best[i - dates->count];

        buffer_printf(&names, "%s%s", i ? ", " : "", shown->name);
    }
    return count ? arena_printf(arena, "; similar %s: %s", what, buffer_text(&names)) : "";
}

/* Goes up to the first folder that has anything in it, as from 2026/03/02 to 2026. */
static const char *similar_folders(Store *store, Arena *arena, const char *path)
{
    if (path_name(path) <= path + 1)
        return "";

    const char *folder = path_folder(arena, path);
    Search search = {.wanted = name_parts_of_pattern(path_name(folder)), .wants_folders = true};

    search_beside(&search, store, arena, folder);
    return search.is_empty ? similar_folders(store, arena, folder) : describe(arena, &search);
}

const char *similar_names(Store *store, Arena *arena, const char *glob, const char *pattern)
{
    Search search = {.wanted = name_parts_of_pattern(path_name(pattern ? pattern : glob))};

    search_beside(&search, store, arena, glob);
    if (search.is_empty)
        return arena_printf(arena, "; its folder is empty or does not exist%s",
                            similar_folders(store, arena, glob));
    return describe(arena, &search);
}

const char *similar_companions(Store *store, Arena *arena, const char *path)
{
    Search search = {.wanted = name_parts_of_pattern(path_name(path))};

    search_beside(&search, store, arena, path);
    search.other_names.count = 0;
    return describe(arena, &search);
}
