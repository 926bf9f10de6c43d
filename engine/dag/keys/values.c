/* The kinds of value that only the keys of this folder take. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "engine/dag/bounds.h"
#include "engine/dag/keys/keys.h"

static bool check_variables(const char *text, Error *err)
{
    for (const char *at = strstr(text, "${"); at; at = strstr(at + 1, "${")) {
        const char *end = at + 2;

        if (at > text && at[-1] == '$')
            continue;
        while (isalnum((unsigned char)*end) || *end == '_')
            end++;
        if (*end != '}' || end == at + 2)
            return error_set(err, ERROR_CONFIG,
                             "a variable is written ${NAME}, in letters, digits and _; "
                             "for a plain ${ write $${");
    }
    return true;
}

/* Names become the names of files, and operands of commands. */
bool check_dag_name(const char *text, Error *err)
{
    size_t size = strlen(text);

    if (size == 0 || size > DAG_MAX_NAME_SIZE || text_valid_utf8_length(text, size) != size)
        return error_set(err, ERROR_CONFIG, "a name takes 1 to %d bytes of UTF-8",
                         DAG_MAX_NAME_SIZE);
    if (strchr(".- ", *text))
        return error_set(err, ERROR_CONFIG, "the name '%s' cannot begin with '%c'", text, *text);
    for (const char *c = text; *c; c++) {
        if (*c == '/' || *c == '\\' || iscntrl((unsigned char)*c))
            return error_set(err, ERROR_CONFIG,
                             "the name '%s' cannot hold a slash or a control character", text);
    }
    return true;
}

bool check_task_name(const char *text, Error *err)
{
    if (!check_dag_name(text, err))
        return false;
    if (strchr(text, '.'))
        return error_set(err, ERROR_CONFIG,
                         "the name '%s' cannot hold a dot, which sets off a step; a schema goes "
                         "in extract.table or publish.table",
                         text);
    return true;
}

const Shape a_variable_text = {.check = check_variables};
const Shape a_secret = {.check = check_variables};
