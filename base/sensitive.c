#include "base/sensitive.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define MARKS SENSITIVE_START SENSITIVE_END

static bool is_withholding;

Sensitive sensitive_after(const char *text, size_t public_size)
{
    Sensitive marked;
    size_t room = sizeof marked.text - sizeof MARKS;
    size_t size = strlen(text) <= room ? strlen(text) : text_valid_utf8_length(text, room);
    char *out = marked.text;

    for (size_t i = 0; i < size; i++) {
        if (i == public_size)
            out = stpcpy(out, SENSITIVE_START);
        if (!strchr(MARKS, text[i]))
            *out++ = text[i];
    }
    stpcpy(out, size > public_size ? SENSITIVE_END : "");
    return marked;
}

Sensitive sensitive_text(const char *text)
{
    return sensitive_after(text, 0);
}

/* An ODBC driver begins with its own name in square brackets. */
static bool is_plain_word(const char *word, size_t size, bool is_first)
{
    for (size_t i = 0; i < size; i++) {
        if (!isascii(word[i]) || strchr("\"'`=", word[i]))
            return false;
    }
    return isalpha((unsigned char)*word) || (is_first && *word == '[');
}

Sensitive sensitive_after_words(const char *message)
{
    const char *word = message;

    for (bool follows_colon = false; !follows_colon;) {
        size_t size = strcspn(word, " ");

        if (!is_plain_word(word, size, word == message))
            break;
        follows_colon = word[size - 1] == ':';
        word += size + strspn(word + size, " ");
    }
    return sensitive_after(message, (size_t)(word - message));
}

Sensitive sensitive_sql_error(const char *sqlstate, const char *message)
{
    /* Connections, transactions, rights, names, syntax, resources, locks and shutdowns. */
    static const char *const about_objects[] = {"08", "0A", "25", "28", "2B", "3D", "3F",  "40",
                                                "42", "53", "54", "55", "57", "58", "HYT", "IM"};

    for (size_t i = 0; i < COUNT_OF(about_objects); i++) {
        if (text_starts_with(sqlstate, about_objects[i]))
            return sensitive_after(message, strlen(message));
    }
    return sensitive_after_words(message);
}

void sensitive_redact(Buffer *into, const char *text)
{
    while (*text) {
        size_t public_size = strcspn(text, MARKS);

        buffer_add(into, text, public_size);
        text += public_size;
        if (*text == *SENSITIVE_START) {
            buffer_add_text(into, "[redacted]");
            text += strcspn(text, SENSITIVE_END);
        }
        text += *text != '\0';
    }
}

char *sensitive_reveal(char *text)
{
    char *out = text;

    for (const char *at = text; *at; at++) {
        if (!strchr(MARKS, *at))
            *out++ = *at;
    }
    *out = '\0';
    return text;
}

static void add_revealed(Buffer *into, const char *text)
{
    char *end = buffer_reserve(into, strlen(text));

    memcpy(end, text, strlen(text) + 1);
    into->size += strlen(sensitive_reveal(end));
}

bool sensitive_contains(const char *text, const char *part)
{
    SCOPED(buffer_release) Buffer plain = {0};

    add_revealed(&plain, text);
    return strstr(buffer_text(&plain), part) != NULL;
}

static void rewrite_strings(json_t *document, void (*add)(Buffer *, const char *))
{
    const char *name;
    size_t position;
    json_t *item;

    json_object_foreach (document, name, item)
        rewrite_strings(item, add);
    json_array_foreach (document, position, item)
        rewrite_strings(item, add);
    if (json_is_string(document) && strpbrk(json_string_value(document), MARKS)) {
        SCOPED(buffer_release) Buffer rewritten = {0};

        add(&rewritten, json_string_value(document));
        json_string_set_nocheck(document, buffer_text(&rewritten));
    }
}

void sensitive_redact_all(json_t *document)
{
    rewrite_strings(document, sensitive_redact);
}

void sensitive_reveal_all(json_t *document)
{
    rewrite_strings(document, add_revealed);
}

void sensitive_withhold(void)
{
    is_withholding = true;
}

void sensitive_add_plain(Buffer *into, const char *text)
{
    if (is_withholding)
        sensitive_redact(into, text);
    else
        add_revealed(into, text);
}

void sensitive_add_marked(Buffer *into, const char *text)
{
    if (is_withholding)
        sensitive_redact(into, text);
    else
        buffer_add_text(into, text);
}
