#include "tasks/sources/files/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

typedef struct {
    Stream stream;
    Stream *packed;
    bool is_zip;
    struct archive *archive; /* From the first read. */
    bool ended;
    bool input_failed;
    Error input_error;
    char input[STREAM_CHUNK];
} Unpacker;

static la_ssize_t give_input(struct archive *archive, void *context, const void **bytes)
{
    Unpacker *unpacker = context;
    size_t size;

    *bytes = unpacker->input;
    if (unpacker->packed->read(unpacker->packed, unpacker->input, sizeof unpacker->input, &size,
                               &unpacker->input_error))
        return (la_ssize_t)size;
    unpacker->input_failed = true;
    archive_set_error(archive, EIO, "cannot read");
    return ARCHIVE_FATAL;
}

static bool refuse(const Unpacker *unpacker, Error *err)
{
    const char *cause = archive_error_string(unpacker->archive);

    if (unpacker->input_failed) {
        *err = unpacker->input_error;
        return false;
    }
    return error_set(err, ERROR_DATA, "it is not %s data, or it is damaged or truncated%s%s",
                     unpacker->is_zip ? "zip" : "zstd", cause ? ": " : "", cause ? cause : "");
}

/* Skips folders, and what macOS adds beside each file. */
static bool next_file(Unpacker *unpacker, bool *found, Error *err)
{
    struct archive_entry *entry;
    int status;

    while ((status = archive_read_next_header(unpacker->archive, &entry)) == ARCHIVE_OK ||
           status == ARCHIVE_WARN) {
        const char *name = archive_entry_pathname(entry);

        *found =
            archive_entry_filetype(entry) == AE_IFREG &&
            !(name && (text_starts_with(name, "__MACOSX/") || text_ends_with(name, ".DS_Store")));
        if (*found)
            return true;
    }
    *found = false;
    return (status == ARCHIVE_EOF && !unpacker->input_failed) || refuse(unpacker, err);
}

static bool begin(Unpacker *unpacker, Error *err)
{
    struct archive *archive = unpacker->archive = archive_read_new();
    bool found;

    if (unpacker->is_zip) {
        archive_read_support_format_zip_streamable(archive);
    } else {
        archive_read_support_filter_zstd(archive);
        archive_read_support_format_raw(archive);
        archive_read_support_format_empty(archive);
    }
    if (archive_read_open(archive, unpacker, NULL, give_input, NULL) != ARCHIVE_OK ||
        (!unpacker->is_zip && archive_filter_code(archive, 0) != ARCHIVE_FILTER_ZSTD))
        return refuse(unpacker, err);
    if (!next_file(unpacker, &found, err))
        return false;
    unpacker->ended = !found;
    return found || !unpacker->is_zip || error_set(err, ERROR_DATA, "the archive holds no file");
}

static bool unpacker_read(Stream *stream, char *into, size_t capacity, size_t *size, Error *err)
{
    Unpacker *unpacker = (Unpacker *)stream;
    bool has_another;

    *size = 0;
    if (!unpacker->archive && !begin(unpacker, err))
        return false;
    if (unpacker->ended)
        return true;

    la_ssize_t count = archive_read_data(unpacker->archive, into, capacity);
    if (count < 0)
        return refuse(unpacker, err);
    *size = (size_t)count;
    unpacker->ended = count == 0;
    return count > 0 ||
           (next_file(unpacker, &has_another, err) &&
            (!has_another || error_set(err, ERROR_DATA,
                                       "the archive holds more than one file; extract.filter can "
                                       "pick one, as in: bsdtar -xOf - NAME")));
}

static void unpacker_close(Stream *stream)
{
    Unpacker *unpacker = (Unpacker *)stream;

    archive_read_free(unpacker->archive);
    stream_release(&unpacker->packed);
    free(unpacker);
}

static Stream *unpacker_new(Stream *packed, bool is_zip)
{
    Unpacker *unpacker = memory_new(1, sizeof *unpacker);

    unpacker->stream = (Stream){unpacker_read, unpacker_close};
    unpacker->packed = packed;
    unpacker->is_zip = is_zip;
    return &unpacker->stream;
}

Stream *stream_unzip(Stream *archive)
{
    return unpacker_new(archive, true);
}

Stream *stream_unzstd(Stream *compressed)
{
    return unpacker_new(compressed, false);
}
