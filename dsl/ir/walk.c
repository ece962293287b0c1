#include "dsl/ir/walk.h"

#include <math.h>

void walk_unknown(const Expr *root, GHashTable *known, GPtrArray *order)
{
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    APPEND(stack, root);
    while (stack->len) {
        const Expr *top = AT(stack, stack->len - 1), *next = NULL;
        for (int i = top->arity; i-- > 0;)
            if (!g_hash_table_contains(known, top->arg[i]))
                next = top->arg[i];
        if (next && !g_hash_table_contains(known, top)) {
            APPEND(stack, next);
            continue;
        }
        g_ptr_array_set_size(stack, stack->len - 1);
        if (!g_hash_table_contains(known, top)) {
            g_hash_table_insert(known, (void *)top, NULL);
            APPEND(order, top);
        }
    }
}

GPtrArray *walk_nodes(const GPtrArray *roots)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    GPtrArray *order = g_ptr_array_new();
    EACH (const Expr, root, roots)
        walk_unknown(root, known, order);
    return order;
}

GPtrArray *walk_node(const Expr *root)
{
    return walk_nodes(&(GPtrArray){(void **)&root, 1});
}

int uses_of(GHashTable *uses, const Expr *expr)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(uses, expr));
}

static void count_use(GHashTable *uses, const Expr *expr)
{
    g_hash_table_insert(uses, (void *)expr, GINT_TO_POINTER(uses_of(uses, expr) + 1));
}

GHashTable *walk_uses(const GPtrArray *roots)
{
    GHashTable *uses = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) nodes = walk_nodes(roots);
    EACH (const Expr, node, nodes)
        for (int i = 0; i < node->arity; i++)
            count_use(uses, node->arg[i]);
    EACH (const Expr, root, roots)
        count_use(uses, root);
    return uses;
}

Rewriter *rewriter_new(Pool *pool, Rule *rule, void *context)
{
    return g_memdup2(&(Rewriter){pool, rule, context, g_hash_table_new(NULL, NULL)}, sizeof(Rewriter));
}

void rewriter_free(Rewriter *rewriter)
{
    g_hash_table_unref(rewriter->replaced);
    g_free(rewriter);
}

void rewriter_replace(Rewriter *rewriter, const Expr *original, const Expr *replacement)
{
    g_hash_table_insert(rewriter->replaced, (void *)original, (void *)replacement);
}

const Expr *rewrite(Rewriter *rewriter, const Expr *root)
{
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    walk_unknown(root, rewriter->replaced, order);
    EACH (const Expr, node, order) {
        const Expr *operands[MAX_OPERANDS];
        for (int i = 0; i < node->arity; i++)
            operands[i] = g_hash_table_lookup(rewriter->replaced, node->arg[i]);
        const Expr *rebuilt = expr_rebuild(rewriter->pool, node, operands);
        rewriter_replace(rewriter, node, rewriter->rule ? rewriter->rule(rewriter->context, node, rebuilt) : rebuilt);
    }
    return g_hash_table_lookup(rewriter->replaced, root);
}

static double leaf_value(const Expr *leaf, const Values *values)
{
    if (leaf->op == OP_SIZE && values->sizes)
        return values->sizes[leaf->index];
    if (leaf->op == OP_PARAM && values->params)
        return values->params[leaf->index];
    if (leaf->op == OP_TUNABLE && values->tunables)
        return values->tunables[leaf->index];
    return leaf->op == OP_CONSTANT ? leaf->value : NAN;
}

double evaluate(const Expr *root, const Values *values)
{
    if (!root->arity)
        return leaf_value(root, values);
    g_autoptr(GPtrArray) nodes = walk_node(root);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    g_autofree double *results = g_new0(double, nodes->len);
    for (guint at = 0; at < nodes->len; at++) {
        const Expr *node = AT(nodes, at);
        double operands[MAX_OPERANDS];
        for (int i = 0; i < node->arity; i++)
            operands[i] = *(double *)g_hash_table_lookup(places, node->arg[i]);
        double value = node->arity ? expr_apply(node, operands) : leaf_value(node, values);
        results[at] = node->type == TYPE_FLOAT ? (float)value : value;
        g_hash_table_insert(places, (void *)node, &results[at]);
    }
    return results[nodes->len - 1];
}
