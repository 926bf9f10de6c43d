#include "tasks/sources/files/unpack.h"

#include <string.h>

#include "base/document.h"
#include "base/files.h"
#include "tasks/formats/names.h"
#include "tasks/sources/files/archive.h"
#include "tasks/sources/files/filter.h"

static const char *without_extension(Arena *arena, const char *name)
{
    const char *dot = strrchr(path_name(name), '.');

    return dot ? arena_copy_bytes(arena, name, (size_t)(dot - name)) : name;
}

Stream *stream_unpack(Stream *stored, const char *filter, Arena *arena, const char **name)
{
    static const struct {
        const char *extension;
        Stream *(*unpack)(Stream *packed);
    } packagings[] = {
        {".gz", stream_gunzip},   {".gzip", stream_gunzip}, {".zst", stream_unzstd},
        {".zstd", stream_unzstd}, {".zip", stream_unzip},
    };
    Stream *stream = stored;

    if (filter) {
        stream = stream_filter(stream, filter);
        *name = without_extension(arena, *name);
    }
    for (size_t i = 0; i < COUNT_OF(packagings); i++) {
        if (name_has_extension(*name, packagings[i].extension)) {
            stream = packagings[i].unpack(stream);
            *name = without_extension(arena, *name);
            break;
        }
    }
    return stream;
}
