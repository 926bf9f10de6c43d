/* Keeps cell values out of what is sent elsewhere.
 *
 * A message marks each value, key or position that it quotes, with value_excerpt or sensitive_text.
 * The marks are two control characters, so they survive printf, prefixes, result.json and state.db.
 * Wherever text leaves Nightjar it is then either redacted, in alerts and load_audit, or revealed,
 * in logs, reports and on the terminal. A mark whose end was cut off covers the rest. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/buffer.h"

#define SENSITIVE_START "\x02"
#define SENSITIVE_END "\x03"

/* Returned by value, for use within one expression: sensitive_text(key).text. Long text is cut. */
typedef struct {
    char text[2048];
} Sensitive;

Sensitive sensitive_text(const char *text);

/* Marks all but the first `public_size` bytes. */
Sensitive sensitive_after(const char *text, size_t public_size);

/* For a server's message that may quote a value in a form that is not known. Its opening words stay
 * public, up to a colon, a quotation, a bracket or a number. */
Sensitive sensitive_after_words(const char *message);

/* The same, unless errors of that SQLSTATE name only objects. */
Sensitive sensitive_sql_error(const char *sqlstate, const char *message);

/* Appends `text` with "[redacted]" in place of whatever is marked. */
void sensitive_redact(Buffer *into, const char *text);

/* Removes the marks in place, and returns `text`. */
char *sensitive_reveal(char *text);

/* Whether `text` holds `part`, wherever its marks are. */
bool sensitive_contains(const char *text, const char *part);

/* These redact or reveal every string in a document. */
void sensitive_redact_all(json_t *document);
void sensitive_reveal_all(json_t *document);

/* From now on this process's log and result are redacted. Call it before starting threads. */
void sensitive_withhold(void);

/* These append `text`, redacted if this process withholds values. Otherwise the first keeps the
 * marks, for text that stays within Nightjar, and the second removes them. */
void sensitive_add_marked(Buffer *into, const char *text);
void sensitive_add_plain(Buffer *into, const char *text);
