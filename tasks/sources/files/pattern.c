#include "tasks/sources/files/pattern.h"

bool pattern_compile(Pattern *out, const char *text, const char *key, uint32_t options, Error *err)
{
    out->text = text;
    if (!out->text)
        return true;

    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    pcre2_set_newline(context, PCRE2_NEWLINE_ANYCRLF);
    bool is_compiled =
        regex_compile(text, options | PCRE2_MATCH_INVALID_UTF, context, &out->code, err);
    pcre2_compile_context_free(context);
    if (!is_compiled)
        return error_prefix(err, "%s", key);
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
    return regex_has_group(pattern->code, name);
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
