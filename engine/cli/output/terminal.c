#include "engine/cli/output/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void print_styled(Style style, const char *text)
{
    if (isatty(STDOUT_FILENO) && !getenv("NO_COLOR"))
        printf("\033[1;%dm%s\033[0m", style, text);
    else
        fputs(text, stdout);
}

/* Errors quote the source's data, which must not be able to steer the terminal. */
void print_indented(const char *text)
{
    fputs("    ", stdout);
    for (; *text; text++) {
        if (*text == '\n')
            fputs(text[1] ? "\n    " : "", stdout);
        else
            putchar((unsigned char)*text < ' ' && *text != '\t' ? '?' : *text);
    }
    putchar('\n');
}

void print_section(Style style, const char *title)
{
    putchar('\n');
    print_styled(style, title);
}
