#include "engine/service/dag_file.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "engine/dag/load.h"

/* A load can lead to new sources, whose signature then calls for one more. */
enum { MOST_LOADS = 3 };

static uint64_t mix(uint64_t signature, uint64_t value)
{
    return random_next(&(Random){signature ^ value});
}

static uint64_t add_file(uint64_t signature, const char *path)
{
    struct stat file = {0};

    stat(path, &file);
    signature = mix(mix(signature, file.st_ino), (uint64_t)file.st_size);
    return mix(mix(signature, (uint64_t)file.st_ctim.tv_sec), (uint64_t)file.st_ctim.tv_nsec);
}

/* The file is checked by its own path, which may be a link that now leads elsewhere. */
static uint64_t signature_of(const DagFile *file)
{
    uint64_t signature = add_file(0, file->path);

    for (size_t i = 1; i < file->source_count; i++)
        signature = add_file(signature, file->sources[i]);
    return signature;
}

static void unload(DagFile *file)
{
    shared_dag_release(&file->loaded);
    free(file->problems);
    file->problems = NULL;
    arena_release(&file->arena);
}

static void read_file(DagFile *file)
{
    SCOPED(dag_load_release) DagLoad load = {0};
    SCOPED(buffer_release) Buffer problems = {0};

    unload(file);
    if (dag_load(file->path, &load)) {
        file->loaded = shared_dag_new(&load.dag);
    } else {
        dag_load_describe(&load, &problems);
        file->problems = memory_printf("%s", buffer_text(&problems));
    }
    file->source_count = MAX(load.file_count, 1);
    file->sources = arena_new(&file->arena, file->source_count, sizeof(char *));
    file->sources[0] = file->path;
    for (size_t i = 0; i < load.file_count; i++)
        file->sources[i] = arena_copy(&file->arena, load.files[i]);
}

void dag_file_refresh(DagFile *file)
{
    for (int i = 0; i < MOST_LOADS; i++) {
        uint64_t signature = signature_of(file);

        if (file->sources && signature == file->signature)
            return;
        file->signature = signature;
        read_file(file);
    }
}

bool dag_file_includes(const DagFile *file, const DagFile *other)
{
    for (size_t i = 1; file != other && i < file->source_count; i++) {
        if (text_equal(file->sources[i], other->sources[0]))
            return true;
    }
    return false;
}

void dag_file_release(DagFile *file)
{
    unload(file);
    free(file->path);
}
