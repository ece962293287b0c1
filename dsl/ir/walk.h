/* Visiting, rewriting and evaluating expressions. Nothing here recurses, so a sum may have any length. */
#pragma once

#include "dsl/ir/expr.h"

/* Appends to `order` the nodes under `root` that are not yet keys of `known`, operands first, and makes them keys. */
void walk_unknown(const Expr *root, GHashTable *known, GPtrArray *order);
/* The nodes under a list of roots, each once, operands first. The caller frees the list. */
GPtrArray *walk_nodes(const GPtrArray *roots);
/* The same for one root. */
GPtrArray *walk_node(const Expr *root);
/* For each node under the roots, how many operations and roots use it. The caller frees the map. */
GHashTable *walk_uses(const GPtrArray *roots);
/* A count from such a map. */
int uses_of(GHashTable *uses, const Expr *expr);

/* Gives what replaces `original`, of which `rebuilt` is the same operation on the replaced operands. */
typedef const Expr *Rule(void *context, const Expr *original, const Expr *rebuilt);

/* Remembers what it replaced, so that roots which shared nodes still do. */
typedef struct {
    Pool *pool;
    Rule *rule; /* may be NULL */
    void *context;
    GHashTable *replaced;
} Rewriter;

Rewriter *rewriter_new(Pool *pool, Rule *rule, void *context);
void rewriter_free(Rewriter *rewriter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rewriter, rewriter_free)
/* Fixes one replacement in advance. */
void rewriter_replace(Rewriter *rewriter, const Expr *original, const Expr *replacement);
/* Applies the rule from the leaves up. */
const Expr *rewrite(Rewriter *rewriter, const Expr *root);

/* Values for the leaves that do not change during a call. A list that no leaf needs may be NULL. */
typedef struct {
    const long *sizes;
    const double *params;
    const long *tunables;
} Values;

/* The value of an expression. Leaves with no value count as NaN. */
double evaluate(const Expr *root, const Values *values);
