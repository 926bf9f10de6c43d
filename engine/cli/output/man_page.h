/* The man page, in roff on standard output. */
#pragma once

#include "engine/cli/command.h"

/* `commands` ends with NULL. */
void man_page_print(const Command *const *commands);
