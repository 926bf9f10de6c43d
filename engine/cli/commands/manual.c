#include "engine/cli/commands/commands.h"
#include "engine/cli/output/man_page.h"

static ExitStatus run_manual(Invocation *call)
{
    man_page_print(call->commands);
    return EXIT_DONE;
}

const Command command_manual = {
    .name = "manual",
    .summary = "print the man page, in roff",
    .details = "To read it without installing: nightjar manual | man -l -",
    .run = run_manual,
};
