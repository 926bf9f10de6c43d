/* nightjar: the engine, and every command that people type. */
#include <stdio.h>

#include "engine/cli/command_line.h"
#include "engine/cli/command_table.h"
#include "engine/cli/output/help.h"

static ExitStatus dispatch(Invocation *call)
{
    bool wants_help = option_flag(call, "help");

    if (option_flag(call, "version")) {
        puts("nightjar " NIGHTJAR_VERSION);
        return EXIT_DONE;
    }
    if (!call->command) {
        help_print_overview(wants_help ? stdout : stderr, call->commands);
        return wants_help ? EXIT_DONE : EXIT_USAGE;
    }
    if (wants_help) {
        help_print_command(stdout, call->command);
        return EXIT_DONE;
    }
    return call->command->run(call);
}

int main(int argc, char **argv)
{
    SCOPED(invocation_release) Invocation call = {.commands = all_commands};
    Error err;

    if (!command_line_parse(argc, argv, &call, &err))
        return command_fail(EXIT_USAGE, "%s\nSee `nightjar %s%s--help`.", err.message,
                            call.command ? call.command->name : "", call.command ? " " : "");
    return dispatch(&call);
}
