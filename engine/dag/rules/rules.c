#include "engine/dag/rules/rules.h"

#include <string.h>

#include "base/document.h"

bool rule_is_clean(const Rules *rules, const Node *map)
{
    size_t count = node_member_count(map);
    int last_line = count ? map->members[count - 1].key.place.line : map->place.line;

    return !findings_has_any(rules->findings, map->place.file, map->place.line, last_line);
}

const char *rule_literal_text(const Node *node)
{
    const char *text = node_text(node);

    return text && !strstr(text, "${") ? text : NULL;
}

void rule_lacks(const Subject *subject, Place place, const char *what)
{
    if (subject->is_clean)
        report_once(subject->rules->findings, place, what, "%s '%s' needs %s", subject->kind,
                    subject->name, what);
}

void rule_require(const Subject *subject, const char *path, const char *const *keys)
{
    const Node *block = *path ? node_at(subject->node, path) : subject->node;

    for (; block && *keys; keys++) {
        SCOPED(buffer_release) Buffer what = {0};

        if (node_at(block, *keys))
            continue;
        buffer_printf(&what, "%s%s%s", path, *path ? "." : "", *keys);
        rule_lacks(subject, *path ? block->place : subject->place, buffer_text(&what));
    }
}

const json_t *rule_reference(const Subject *subject, const char *path, const char *section)
{
    const Rules *rules = subject->rules;
    const Node *reference = node_at(subject->node, path);
    const char *name = node_text(reference);

    if (!name || !*name)
        return NULL;

    const json_t *found = json_object_get(json_object_get(rules->settings, section), name);
    const Node *defined = node_at(rules->root, section);
    const Member *broken = found ? NULL : node_member(defined, name);
    if (!found && (!broken || broken->value.kind == NODE_NULL))
        report(rules->findings, reference->place, "unknown %.*s '%s': it is not under '%s'%s",
               (int)strlen(section) - 1, section, name, section, node_suggest(defined, name).text);
    return found;
}

const Connector *rule_connection(const Subject *subject, const char *path, unsigned roles)
{
    SCOPED(buffer_release) Buffer suitable = {0};
    const json_t *connection = rule_reference(subject, path, "connections");
    const Connector *connector = connector_of(document_text(connection, "url", NULL));

    if (!connector || connector->roles & roles)
        return connector;

    const Node *reference = node_at(subject->node, path);
    connector_list(&suitable, roles);
    report(subject->rules->findings, reference->place,
           "the connection '%s' has the scheme %s, but %s takes one of %s", reference->text,
           connector->scheme, path, buffer_text(&suitable));
    return NULL;
}

void rules_check_task(const Subject *task)
{
    Findings *findings = task->rules->findings;
    const Member *run = node_member_at(task->node, "run");
    const Member *sql = node_member_at(task->node, "sql");
    const Member *connection = node_member_at(task->node, "connection");

    if (run && sql)
        report(findings, sql->key.place, "a task has either run or sql, not both");
    else if (!run && !sql)
        rule_lacks(task, task->place, "run, or sql and connection");
    else if (sql && !connection)
        rule_lacks(task, task->place, "a connection for its sql");
    else if (run && connection)
        report(findings, connection->key.place, "connection goes with sql, not with run");
    rule_connection(task, "connection", ROLE_WAREHOUSE);
    rule_reference(task, "pool", "pools");
}
