/* From argv to an Invocation. Options may stand anywhere, as --name VALUE or --name=VALUE. */
#pragma once

#include "engine/cli/command.h"

/* Those that every command takes; ends with an empty one. */
extern const Option common_options[];

/* `call` must be zeroed but for its `commands`. Its command stays NULL if the line names none. With
 * --help or --version, the operands are not checked. */
bool command_line_parse(int argc, char **argv, Invocation *call, Error *err);
void invocation_release(Invocation *call);
