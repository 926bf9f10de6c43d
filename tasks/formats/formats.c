#include "tasks/formats/formats.h"

#include "base/document.h"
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

const RecordFormat *record_format_for(FileFormatChoice choice, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (choice == FILE_FORMAT_BY_NAME ? is_implied(formats[i], name)
                                          : formats[i]->choice == choice)
            return formats[i];
    return formats[0];
}
