#include "base/crash_point.h"

#ifdef NIGHTJAR_CRASH_POINTS

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"

static char current_subject[NAME_MAX];

void crash_points_concern(const char *subject)
{
    snprintf(current_subject, sizeof current_subject, "%s", subject);
}

static bool is_listed(const char *name, const char *list)
{
    while (list && *list) {
        size_t length = strcspn(list, ",");

        if (length == strlen(name) && memcmp(list, name, length) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

static bool is_first_to_create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE) >= 0;
}

static bool is_due(const char *name)
{
    const char *once = getenv("NIGHTJAR_CRASH_ONCE");
    const char *each = getenv("NIGHTJAR_CRASH_EACH");
    char mark[PATH_MAX];

    if (!each)
        return !once || is_first_to_create(once);
    snprintf(mark, sizeof mark, "%s/%s@%s", each, name, current_subject);
    return is_first_to_create(mark);
}

static void record_death(const char *name)
{
    const char *folder = getenv("NIGHTJAR_CRASH_RECORD");
    char mark[PATH_MAX];

    if (!folder)
        return;
    snprintf(mark, sizeof mark, "%s/%s", folder, name);
    is_first_to_create(mark);
}

void crash_point(const char *name)
{
    if (!is_listed(name, getenv("NIGHTJAR_CRASH_AT")) || !is_due(name))
        return;
    record_death(name);
    raise(SIGKILL);
}

#endif
