#include "base/regex.h"

bool regex_compile(const char *text, uint32_t options, pcre2_compile_context *context,
                   pcre2_code **out, Error *err)
{
    PCRE2_UCHAR cause[120];
    PCRE2_SIZE offset;
    int code;

    *out = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, options | PCRE2_UTF, &code,
                         &offset, context);
    if (*out)
        return true;
    pcre2_get_error_message(code, cause, sizeof cause);
    return error_set(err, ERROR_CONFIG, "not a PCRE2 pattern: %s, at offset %zu", (char *)cause,
                     offset);
}

bool regex_has_group(const pcre2_code *code, const char *name)
{
    return code && pcre2_substring_number_from_name(code, (PCRE2_SPTR)name) > 0;
}

void regex_release(pcre2_code **code)
{
    pcre2_code_free(*code);
    *code = NULL;
}
