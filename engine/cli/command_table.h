/* Every command, in the order of the help. */
#pragma once

#include "engine/cli/command.h"

/* Ends with NULL. */
extern const Command *const all_commands[];
