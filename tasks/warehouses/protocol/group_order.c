#include "tasks/warehouses/protocol/group_order.h"

#include "base/text.h"

typedef struct {
    const TargetPlan *own;
    Rows parents;
    bool is_visited;
    size_t early_steps; /* Those that come before its parents' steps. */
} Node;

typedef struct {
    Node *nodes;
    size_t count;
    Node **parents_first;
    size_t placed;
} Order;

static bool refers_to(const Node *child, const Node *parent)
{
    const TableName *table = parent->own->target;

    for (size_t i = 0; i < child->parents.count; i++) {
        if (text_equal(rows_text(&child->parents, i, 0), table->schema) &&
            text_equal(rows_text(&child->parents, i, 1), table->name))
            return true;
    }
    return false;
}

static void place(Order *order, Node *node)
{
    if (node->is_visited)
        return;
    node->is_visited = true;
    for (Node *other = order->nodes; other < order->nodes + order->count; other++) {
        if (other != node && refers_to(node, other)) {
            node->early_steps = node->own->plan.deletes_end;
            place(order, other);
        }
    }
    order->parents_first[order->placed++] = node;
}

static void append_steps(Plan *into, const Plan *plan, size_t start, size_t end)
{
    if (start < end)
        plan_append(into, &(Plan){.steps = plan->steps + start, .count = end - start});
}

bool group_order_by_foreign_keys(Warehouse *warehouse, Plan *into, const TargetPlan *plans,
                                 size_t count, Error *err)
{
    const WarehouseDriver *driver = warehouse->driver;
    Order order = {
        .nodes = arena_new(warehouse->arena, count, sizeof(Node)),
        .count = count,
        .parents_first = arena_new(warehouse->arena, count, sizeof(Node *)),
    };

    for (size_t i = 0; i < count; i++) {
        order.nodes[i].own = &plans[i];
        if (count > 1 && driver->list_parents &&
            !driver->list_parents(warehouse, plans[i].target, &order.nodes[i].parents, err))
            return false;
    }
    for (size_t i = 0; i < count; i++)
        place(&order, &order.nodes[i]);
    for (size_t i = count; i-- > 0;) {
        const Node *node = order.parents_first[i];

        append_steps(into, &node->own->plan, 0, node->early_steps);
    }
    for (size_t i = 0; i < count; i++) {
        const Node *node = order.parents_first[i];

        append_steps(into, &node->own->plan, node->early_steps, node->own->plan.count);
    }
    return true;
}

bool group_order_as_listed(Warehouse *warehouse, Plan *into, const TargetPlan *plans, size_t count,
                           Error *err)
{
    (void)warehouse;
    (void)err;
    for (size_t i = 0; i < count; i++)
        plan_append(into, &plans[i].plan);
    return true;
}
