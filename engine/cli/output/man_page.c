#include "engine/cli/output/man_page.h"

#include <ctype.h>
#include <stdio.h>

#include "base/units.h"
#include "engine/cli/command_line.h"

static const char opening[] =
    ".TH NIGHTJAR 1 \"\" \"nightjar " NIGHTJAR_VERSION "\"\n"
    ".SH NAME\n"
    "nightjar \\- load tables into a warehouse every night, before a deadline\n"
    ".SH SYNOPSIS\n"
    ".B nightjar\n"
    ".I COMMAND\n"
    ".RI [ OPTION ]...\n"
    ".SH DESCRIPTION\n"
    "Nightjar runs YAML files that describe tables. Each table goes through five steps: extract,\n"
    "transfer, stage, validate-counts and publish. Readers of a target see the previous version or\n"
    "the new one, and a retry never duplicates a row.\n"
    ".PP\n"
    ".I DAG\n"
    "is a name or a file. Without\n"
    ".BR \\-\\-date ,\n"
    "a command means the open night: the latest scheduled start, or today.\n";

static const char closing[] =
    ".SH EXIT STATUS\n"
    "0 done, 1 failed, 2 bad usage or a bad DAG file, 3 not finished yet.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n"
    ".B NIGHTJAR_HOME\n"
    "The folder of state, logs and spool. The default is $XDG_STATE_HOME/nightjar, or else\n"
    "~/.local/state/nightjar.\n"
    ".SH SEE ALSO\n"
    "The manual, in share/doc/nightjar under the installation's prefix.\n";

/* Text that roff must not take for requests or escapes. An empty line starts a paragraph. */
static void print_text(const char *text)
{
    for (const char *at = text; *at; at++) {
        bool starts_line = at == text || at[-1] == '\n';

        if (starts_line && *at == '\n')
            fputs(".PP", stdout);
        if ((starts_line && (*at == '.' || *at == '\'')) || *at == '"')
            fputs("\\&", stdout);
        if (*at == '\\' || *at == '-')
            fputs(*at == '-' ? "\\-" : "\\e", stdout);
        else if (*at != '\n' || at[1])
            putchar(*at);
    }
    putchar('\n');
}

static void print_options(const Option *options)
{
    for (const Option *option = options; option && option->name; option++) {
        fputs(".TP\n.B ", stdout);
        print_text(label_printf("--%s%s%s", option->name, option->value ? " " : "",
                                option->value ? option->value : "")
                       .text);
        print_text(option->help);
    }
}

static void print_command(const Command *command)
{
    printf(".SS %s", command->name);
    if (command->max_operands > 0)
        printf(" %s", command->operands);
    printf("\n%c%s.\n", toupper(command->summary[0]), command->summary + 1);
    if (command->details)
        print_text(command->details);
    print_options(command->options);
}

void man_page_print(const Command *const *commands)
{
    fputs(opening, stdout);
    puts(".SH OPTIONS");
    print_options(common_options);
    puts(".SH COMMANDS");
    for (size_t i = 0; commands[i]; i++)
        print_command(commands[i]);
    fputs(closing, stdout);
}
