/* The text of --help. */
#pragma once

#include <stdio.h>

#include "engine/cli/command.h"

void help_print_overview(FILE *out);
void help_print_command(FILE *out, const Command *command);
