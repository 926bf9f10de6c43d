/* The text of --help. */
#pragma once

#include <stdio.h>

#include "engine/cli/command.h"

/* `commands` ends with NULL. */
void help_print_overview(FILE *out, const Command *const *commands);
void help_print_command(FILE *out, const Command *command);
