#include "base/document.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

enum { LARGEST_DOCUMENT = 1024 * MIB };

json_t *document_get(const json_t *document, const char *path)
{
    size_t length = strcspn(path, ".");
    json_t *member = json_object_getn(document, path, length);

    return member && path[length] ? document_get(member, path + length + 1) : member;
}

const char *document_text(const json_t *document, const char *path, const char *fallback)
{
    const char *text = json_string_value(document_get(document, path));

    return text ? text : fallback;
}

bool document_text_is(const json_t *document, const char *path, const char *text)
{
    return text_equal(document_text(document, path, NULL), text);
}

int64_t document_integer(const json_t *document, const char *path, int64_t fallback)
{
    const json_t *member = document_get(document, path);

    return json_is_integer(member) ? json_integer_value(member) : fallback;
}

double document_number(const json_t *document, const char *path, double fallback)
{
    const json_t *member = document_get(document, path);

    return json_is_number(member) ? json_number_value(member) : fallback;
}

bool document_flag(const json_t *document, const char *path, bool fallback)
{
    const json_t *member = document_get(document, path);

    return json_is_boolean(member) ? json_is_true(member) : fallback;
}

static int64_t quantity(const json_t *member, bool (*parse)(const char *, int64_t *, Error *),
                        int64_t fallback)
{
    Label bare = label_printf("%lld", json_integer_value(member));
    const char *text = json_is_integer(member) ? bare.text : json_string_value(member);
    int64_t value;
    Error ignored;

    return text && parse(text, &value, &ignored) ? value : fallback;
}

int64_t document_duration_ms(const json_t *document, const char *path, int64_t fallback)
{
    return quantity(document_get(document, path), units_parse_duration, fallback);
}

int64_t document_size(const json_t *document, const char *path, int64_t fallback)
{
    return quantity(document_get(document, path), units_parse_size, fallback);
}

json_t *document_new_text(const char *text)
{
    SCOPED(buffer_release) Buffer repaired = {0};

    if (!text)
        return json_null();
    buffer_add_text(&repaired, text);
    text_repair_utf8(repaired.bytes, repaired.size);
    return json_stringn_nocheck(repaired.bytes, repaired.size);
}

bool document_read(const char *path, json_t **out, Error *err)
{
    SCOPED(buffer_release) Buffer text = {0};
    json_error_t problem;

    *out = NULL;
    if (!file_read(path, LARGEST_DOCUMENT, &text, err))
        return false;
    *out = json_loadb(text.bytes, text.size, JSON_ALLOW_NUL, &problem);
    if (!*out)
        return error_set(err, ERROR_MISSING, "%s:%d:%d: not valid JSON", path, problem.line,
                         problem.column);
    return true;
}

bool document_read_versioned(const char *path, int version, json_t **out, Error *err)
{
    if (!document_read(path, out, err))
        return false;

    int64_t found = document_integer(*out, "version", 0);

    if (found >= 1 && found <= version)
        return true;
    document_release(out);
    if (found < 1)
        return error_set(err, ERROR_MISSING, "%s is damaged: it has no format version", path);
    return error_set(err, ERROR_CONFIG,
                     "%s has format %" PRId64 ", and this Nightjar reads up to %d; upgrade it",
                     path, found, version);
}

bool document_write(const char *path, const json_t *document, WriteSafety safety, Error *err)
{
    SCOPED(memory_release) char *text = json_dumps(document, JSON_INDENT(1));

    if (!text)
        return error_set(err, ERROR_CONFIG, "cannot write %s: it holds text that is not UTF-8",
                         path);
    return file_replace(path, text, strlen(text), safety, err);
}

void document_release(json_t **document)
{
    json_decref(*document);
    *document = NULL;
}
