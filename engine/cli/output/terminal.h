/* Colour and indentation for the reports that `status` prints. */
#pragma once

typedef enum { STYLE_BOLD = 1, STYLE_RED = 31, STYLE_GREEN = 32, STYLE_YELLOW = 33 } Style;

/* Plain, unless standard output is a terminal that wants colour. */
void print_styled(Style style, const char *text);

/* After an empty line. */
void print_section(Style style, const char *title);

/* Whole lines. Control characters are replaced, so the text may come from anywhere. */
void print_indented(const char *text);
