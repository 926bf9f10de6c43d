#include "tasks/modes/modes.h"

#include "tasks/warehouses/protocol/column_mapping.h"

#define DECLARATION(constant, name, ...) extern const ModeDriver name##_mode;
#define DRIVER(constant, name, ...) [constant] = &name##_mode,

MODES(DECLARATION)

static const ModeDriver *const drivers[] = {MODES(DRIVER)};

const ModeDriver *mode_driver(Mode mode)
{
    return drivers[mode];
}

Scope mode_scope(const Load *load)
{
    const ModeDriver *mode = mode_driver(load->manifest.mode);

    return mode->scope ? mode->scope(load->settings) : SCOPE_TABLE;
}

bool mode_check_base(Load *load, Error *err)
{
    const ModeDriver *mode = mode_driver(load->manifest.mode);

    return !mode->check_base || mode->check_base(load, err);
}

bool mode_check_target(Load *load, Error *err)
{
    const ModeDriver *mode = mode_driver(load->manifest.mode);

    if (load->target.cascades_to && !mode->never_deletes)
        return error_set(err, ERROR_CONFIG,
                         "deleting rows from %s would cascade to %s; drop the ON DELETE action of "
                         "that foreign key, or use `mode: merge`",
                         load->log.label, load->target.cascades_to);
    return column_mapping_check(
        load, mode->constants ? mode->constants(load->settings) : (ConstantColumns){0}, err);
}
