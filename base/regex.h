/* The PCRE2 patterns in settings, which are UTF-8. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8

#include <pcre2.h>

#include "base/error.h"

/* `context` may be NULL. */
bool regex_compile(const char *text, uint32_t options, pcre2_compile_context *context,
                   pcre2_code **out, Error *err);

/* `code` may be NULL. */
bool regex_has_group(const pcre2_code *code, const char *name);

/* For SCOPED(regex_release). */
void regex_release(pcre2_code **code);
