#include <stdio.h>
#include <string.h>

#include "base/document.h"
#include "engine/cli/commands/commands.h"
#include "engine/dag/json_schema.h"

#define DAG_FILE "nightly.yaml"
#define SCHEMA_FILE "nightjar.schema.json"

static const char starter_dag[] =
    "# yaml-language-server: $schema=" SCHEMA_FILE "\n"
    "#\n"
    "# Loads two CSV files into SQLite. Relative paths start in this folder.\n"
    "\n"
    "# For `nightjar serve`:\n"
    "# schedule: \"0 22 * * *\"\n"
    "# timezone: Europe/London\n"
    "# deadline: \"07:00\"\n"
    "\n"
    "connections:\n"
    "  drops: { url: \"file:drops\" }              # or sftp://etl@files.example.com/outbound\n"
    "  warehouse: { url: \"sqlite:warehouse.db\" } # or postgresql://etl@db.example.com/warehouse\n"
    "\n"
    "defaults: # Every table inherits these.\n"
    "  extract: { from: drops }\n"
    "  publish: { to: warehouse }\n"
    "\n"
    "tables:\n"
    "  customers: # The target becomes exactly this file.\n"
    "    columns: # Those that are not listed are text.\n"
    "      customer_id: integer\n"
    "      joined: date\n"
    "    extract:\n"
    "      file: customers.csv # A new file each night: \"customers_{{ date }}.csv\"\n"
    "\n"
    "  orders: # New rows are added, and known ones updated.\n"
    "    mode: merge\n"
    "    key: [order_id]\n"
    "    columns:\n"
    "      order_id: integer\n"
    "      customer_id: integer\n"
    "      amount: decimal(12,2)\n"
    "    extract:\n"
    "      file: orders.csv\n"
    "    validate-counts:\n"
    "      not_null: [customer_id]\n"
    "\n"
    "tasks:\n"
    "  announce:\n"
    "    run: echo \"The night of {{ date }} is loaded.\"\n"
    "    after: [customers, orders]\n";

static const struct {
    const char *name;
    const char *text;
} starter_files[] = {
    {DAG_FILE, starter_dag},
    {"drops/customers.csv", "customer_id,name,joined\n"
                            "1,Harbour Bakery,2024-03-18\n"
                            "2,\"Mill Lane Cycles, Ltd\",2025-01-07\n"
                            "3,Café Nord,2025-11-30\n"},
    {"drops/orders.csv", "order_id,customer_id,amount\n"
                         "1001,1,120.50\n"
                         "1002,3,18.00\n"
                         "1003,1,64.95\n"
                         "1004,2,1310.00\n"},
};

static bool write_starter(Arena *arena, const char *folder, Error *err)
{
    SCOPED(document_release) json_t *schema = dag_json_schema();

    for (size_t i = 0; i < COUNT_OF(starter_files); i++) {
        const char *path = path_resolve(arena, folder, starter_files[i].name);
        const char *text = starter_files[i].text;

        if (!folder_create(path_folder(arena, path), err) ||
            !file_replace(path, text, strlen(text), WRITE_VISIBLE, err))
            return false;
    }
    return document_write(path_resolve(arena, folder, SCHEMA_FILE), schema, WRITE_VISIBLE, err);
}

static ExitStatus run_init(Invocation *call)
{
    SCOPED(buffer_release) Buffer dag = {0};
    const char *folder = call->operands[0];
    Error err;

    if (!*folder)
        return command_fail(EXIT_USAGE, "name a folder; use . for the current one");
    for (size_t i = 0; i < COUNT_OF(starter_files); i++) {
        const char *path = path_resolve(&call->arena, folder, starter_files[i].name);

        if (file_exists(path))
            return command_fail(EXIT_FAILED, "%s exists, so nothing was written; name a new folder",
                                path);
    }
    if (!write_starter(&call->arena, folder, &err))
        return command_fail(EXIT_FAILED, "%s", err.message);

    buffer_add_shell_word(&dag, path_resolve(&call->arena, folder, DAG_FILE));
    printf("Wrote %s and two sample files. Load them with:\n  nightjar run %s\n", buffer_text(&dag),
           buffer_text(&dag));
    return EXIT_DONE;
}

const Command command_init = {
    .name = "init",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "write a small DAG that runs as it is",
    .details = "With two sample CSV files, and the JSON Schema for editors.",
    .run = run_init,
};
