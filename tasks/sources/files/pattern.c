#include "tasks/sources/files/pattern.h"

bool pattern_compile(Pattern *out, const char *text, const char *key, uint32_t options, Error *err)
{
    PCRE2_UCHAR message[256];
    PCRE2_SIZE offset;
    int code;

    out->text = text;
    if (!out->text)
        return true;

    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    pcre2_set_newline(context, PCRE2_NEWLINE_ANYCRLF);
    out->code =
        pcre2_compile((PCRE2_SPTR)out->text, PCRE2_ZERO_TERMINATED,
                      options | PCRE2_MATCH_INVALID_UTF | PCRE2_UTF, &code, &offset, context);
    pcre2_compile_context_free(context);
    if (!out->code) {
        pcre2_get_error_message(code, message, sizeof message);
        return error_set(err, ERROR_CONFIG, "%s: %s, at character %zu", key, message, offset + 1);
    }
    out->match = pcre2_match_data_create_from_pattern(out->code, NULL);
    return true;
}

bool pattern_matches(Pattern *pattern, Value subject)
{
    pattern->subject = subject;
    return pcre2_match(pattern->code, (PCRE2_SPTR)subject.bytes, subject.size, 0, 0, pattern->match,
                       NULL) > 0;
}

bool pattern_has_group(const Pattern *pattern, const char *name)
{
    return pattern->code && pcre2_substring_number_from_name(pattern->code, (PCRE2_SPTR)name) > 0;
}

Value pattern_group(const Pattern *pattern, const char *name)
{
    int number = pcre2_substring_number_from_name(pattern->code, (PCRE2_SPTR)name);
    PCRE2_SIZE size;

    if (number < 0 || pcre2_substring_length_bynumber(pattern->match, (uint32_t)number, &size) != 0)
        return (Value){0};
    return (Value){pattern->subject.bytes + pcre2_get_ovector_pointer(pattern->match)[2 * number],
                   size};
}

void pattern_release(Pattern *pattern)
{
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    *pattern = (Pattern){0};
}
