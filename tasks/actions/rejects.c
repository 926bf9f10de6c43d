#include <ctype.h>
#include <errno.h>

#include "base/document.h"
#include "base/memory.h"
#include "tasks/actions.h"
#include "tasks/steps/extract/unfinished_load.h"

static void stream_close(FILE **file)
{
    if (*file)
        fclose(*file);
}

/* A sender's bytes must not control the terminal. */
static void print_safely(const char *text)
{
    for (const char *c = text; *c; c++) {
        if (*c == '\n')
            fputs("\n    ", stdout);
        else if (*c != '\r')
            putchar(iscntrl((unsigned char)*c) && *c != '\t' ? '?' : *c);
    }
}

static void print_reject(const json_t *reject)
{
    print_safely(document_text(reject, "place", ""));
    fputs(": ", stdout);
    print_safely(document_text(reject, "reason", ""));
    print_safely("\n");
    print_safely(document_text(reject, "record", ""));
    putchar('\n');
}

static bool print_all(FILE *file, const char *path, bool as_json, Error *err)
{
    SCOPED(memory_release) char *line = NULL;
    size_t capacity = 0;

    while (getline(&line, &capacity, file) > 0) {
        SCOPED(document_release) json_t *reject = json_loads(line, 0, NULL);

        if (document_integer(reject, "version", 0) > REJECTS_FORMAT)
            return error_set(err, ERROR_CONFIG, "%s was written by a later version of Nightjar",
                             path);
        if (document_flag(reject, "capped", false))
            fprintf(
                stderr,
                "Only the first %s rejected rows, or %d MiB, are kept; `status` and load_audit count them all.\n",
                units_count(REJECTS_MOST_ROWS).text, REJECTS_MOST_BYTES / MIB);
        else if (reject && as_json)
            fputs(line, stdout);
        else if (reject)
            print_reject(reject);
    }
    return !ferror(file) || error_from_errno(err, "cannot read %s", path);
}

bool action_rejects(Job *job, Error *err)
{
    const char *table = job->table->name;
    const char *unfinished = unfinished_load_id(job);
    const char *load_id = unfinished ? unfinished : job->spec.load_id;

    if (!load_id)
        return error_set(err, ERROR_MISSING, "%s has not been extracted for %s", table,
                         job->spec.run);

    const char *folder = job_load_folder(job, table, load_id);
    const char *path = path_resolve(&job->arena, folder, REJECTS_FILE);
    if (!file_exists(folder))
        return error_set(err, ERROR_MISSING, "load %s is no longer in the spool", load_id);

    SCOPED(stream_close) FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT || error_from_errno(err, "cannot read %s", path);
    return print_all(file, path, document_flag(job->spec.arguments, "json", false), err);
}
