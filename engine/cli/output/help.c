#include "engine/cli/output/help.h"

#include <ctype.h>

#include "base/text.h"
#include "base/units.h"
#include "engine/cli/command_line.h"

static void print_options(FILE *out, const Option *options)
{
    for (const Option *option = options; option && option->name; option++) {
        Label usage = label_printf("--%s %s", option->name, option->value ? option->value : "");

        fprintf(out, "  %-22s %s\n", usage.text, option->help);
    }
}

void help_print_overview(FILE *out, const Command *const *commands)
{
    fputs("Usage: nightjar COMMAND [OPTION]...\n"
          "Loads tables into a warehouse every night, before a deadline.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nOptions:\n", out);
    print_options(out, common_options);
    fputs("\nExit status: 0 done, 1 failed, 2 bad usage or a bad DAG file, 3 not finished yet.\n"
          "`nightjar COMMAND --help` describes a command.\n",
          out);
}

void help_print_command(FILE *out, const Command *command)
{
    fprintf(out, "Usage: nightjar %s ", command->name);
    if (command->max_operands > 0)
        fprintf(out, "%s ", command->operands);
    fprintf(out, "[OPTION]...\n%c%s.\n", toupper(command->summary[0]), command->summary + 1);
    if (command->details)
        fprintf(out, "\n%s%s", command->details,
                text_ends_with(command->details, "\n") ? "" : "\n");
    fputs("\nOptions:\n", out);
    print_options(out, command->options);
    print_options(out, common_options);
}
