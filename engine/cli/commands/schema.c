#include <stdio.h>

#include "base/document.h"
#include "engine/cli/commands/commands.h"
#include "engine/dag/json_schema.h"

static ExitStatus run_schema(Invocation *call)
{
    SCOPED(document_release) json_t *schema = dag_json_schema();

    (void)call;
    if (json_dumpf(schema, stdout, JSON_INDENT(1)) != 0 || puts("") == EOF)
        return command_fail(EXIT_FAILED, "cannot write the schema");
    return EXIT_DONE;
}

const Command command_schema = {
    .name = "schema",
    .operands = "",
    .summary = "print the JSON Schema of DAG files, for editors",
    .details = "Save it beside a DAG file, and begin that file with\n"
               "  # yaml-language-server: $schema=nightjar.schema.json",
    .run = run_schema,
};
