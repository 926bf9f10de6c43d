#include "nightjar/mode.h"

#include <stddef.h>
#include <strings.h>

#define NAME(constant, word, ...) #word,
#define TRAITS(constant, word, ...) [constant] = {.name = #word, __VA_ARGS__},

const char *const mode_names[] = {MODES(NAME) NULL};

static const ModeTraits traits[] = {MODES(TRAITS)};

const ModeTraits *mode_traits(Mode mode)
{
    return &traits[mode];
}

const char *mode_name(Mode mode)
{
    return traits[mode].name;
}

bool mode_named(const char *name, Mode *out)
{
    for (Mode mode = 0; name && mode_names[mode]; mode++) {
        if (strcasecmp(name, mode_names[mode]) == 0) {
            *out = mode;
            return true;
        }
    }
    return false;
}

bool mode_adds_column(Mode mode, const char *name)
{
    for (const char *const *added = traits[mode].added_columns; *added; added++) {
        if (strcasecmp(name, *added) == 0)
            return true;
    }
    return false;
}
