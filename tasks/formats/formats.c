#include "tasks/formats/formats.h"

#include "base/document.h"
#include "base/text.h"
#include "tasks/formats/names.h"

extern const RecordFormat csv_format;
extern const RecordFormat json_lines_format;

/* The first is the default. */
static const RecordFormat *const formats[] = {&csv_format, &json_lines_format};

static bool is_implied(const RecordFormat *format, const char *name)
{
    for (const char *const *extension = format->extensions; *extension; extension++)
        if (name_has_extension(name, *extension))
            return true;
    return false;
}

bool record_format_for(const json_t *table, const char *name, const RecordFormat **out, Error *err)
{
    const char *wanted = document_text(table, "extract.format", NULL);

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        *out = formats[i];
        if (wanted ? text_equal(wanted, formats[i]->name) : is_implied(formats[i], name))
            return true;
    }
    *out = formats[0];
    return !wanted || error_set(err, ERROR_CONFIG, "extract.format: there is no format %s", wanted);
}
