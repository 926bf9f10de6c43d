#include "engine/dag/inheritance.h"

#include "engine/dag/bounds.h"
#include "engine/dag/convert.h"
#include "engine/dag/overlay.h"

/* A template with those that it uses merged in. */
typedef struct Resolved {
    enum { NOT_BEGUN, UNDER_WAY, DONE } progress;
    Node node;
} Resolved;

static Node over_templates(Inheritance *inheritance, Arena *arena, const Node *base,
                           const Node *user, int depth);

static const Node *resolve(Inheritance *inheritance, const Node *name, int depth)
{
    size_t at;

    if (!name_index_find(&inheritance->template_names, name->text, &at)) {
        report(inheritance->findings, name->place, "unknown template '%s'%s", name->text,
               node_suggest(inheritance->templates, name->text).text);
        return NULL;
    }

    Resolved *resolved = &inheritance->resolved[at];
    if (resolved->progress == UNDER_WAY || depth > DAG_MAX_NESTING) {
        report(inheritance->findings, name->place,
               "the template '%s' uses itself, or is nested more than %d templates deep",
               name->text, DAG_MAX_NESTING);
        return NULL;
    }
    if (resolved->progress == NOT_BEGUN) {
        resolved->progress = UNDER_WAY;
        resolved->node = over_templates(inheritance, inheritance->arena, NULL,
                                        &inheritance->templates->members[at].value, depth + 1);
        resolved->progress = DONE;
    }
    return &resolved->node;
}

static Node over_templates(Inheritance *inheritance, Arena *arena, const Node *base,
                           const Node *user, int depth)
{
    const Node *names = node_at(user, "use");
    Node below = base ? *base : (Node){.place = user->place, .kind = NODE_MAP};

    for (size_t i = 0; i < node_item_count(names); i++) {
        const Node *name = node_item(names, i);
        const Node *template = node_text(name) ? resolve(inheritance, name, depth) : NULL;

        if (template && template->kind == NODE_MAP)
            below = overlay(arena, &table_block, &below, template);
    }
    return overlay(arena, &table_block, &below, user);
}

/* `after` stays out, or a task that all tables wait for would wait for itself. */
static Node defaults_for_tasks(Arena *arena, const Node *defaults)
{
    Member *members = arena_new(arena, node_member_count(defaults), sizeof(Member));
    size_t count = 0;

    for (size_t i = 0; i < node_member_count(defaults); i++) {
        const char *key = defaults->members[i].key.text;

        if (shape_key(&running_block, key) && !text_equal(key, "after"))
            members[count++] = defaults->members[i];
    }
    return (Node){.kind = NODE_MAP, .count = count, .members = members};
}

Inheritance inheritance_open(Arena *arena, Findings *findings, const Node *root)
{
    const Node *defaults = node_at(root, "defaults");
    const Node *templates = node_at(root, "templates");
    size_t count = node_member_count(templates);
    Inheritance inheritance = {
        .arena = arena,
        .findings = findings,
        .templates = templates,
        .resolved = arena_new(arena, count, sizeof(Resolved)),
    };

    for (size_t i = 0; i < count; i++)
        name_index_add(&inheritance.template_names, templates->members[i].key.text, i);
    for (size_t i = 0; i < count; i++)
        resolve(&inheritance, &templates->members[i].key, 0);
    if (templates)
        json_decref(convert(findings, "templates", NAMED(&table_block), templates));
    if (defaults)
        json_decref(convert(findings, "defaults", &table_block, defaults));
    if (defaults && defaults->kind == NODE_MAP) {
        Node *whole = arena_new(arena, 1, sizeof(Node));

        *whole = over_templates(&inheritance, arena, NULL, defaults, 0);
        inheritance.defaults = whole;
    }
    inheritance.task_defaults = defaults_for_tasks(arena, inheritance.defaults);
    return inheritance;
}

void inheritance_release(Inheritance *inheritance)
{
    name_index_release(&inheritance->template_names);
}

Node inherit_table(Inheritance *inheritance, Arena *arena, const Node *table)
{
    return over_templates(inheritance, arena, inheritance->defaults, table, 0);
}

Node inherit_task(const Inheritance *inheritance, Arena *arena, const Node *task)
{
    if (inheritance->task_defaults.count == 0)
        return *task;
    return overlay(arena, &task_block, &inheritance->task_defaults, task);
}
