/* Rebuilds each sum as a sum of weights times sums of taps. It never distributes a weight over a sum, nor cancels
 * terms, so differences stay differences and a NaN or infinity still arrives. */
#include "codegen/opt/passes.h"

#include "codegen/blocks.h"
#include "codegen/shifts.h"

#include <math.h>
#include <string.h>

enum { DEEPEST = 8 }; /* sums within sums that are regrouped together */

typedef struct {
    const Expr *expr; /* NULL for an empty sum */
    bool negative;
} Signed;

typedef struct {
    const Expr *source; /* in the DAG being replaced */
    const Expr *weight; /* does not change along a row */
    bool negative;
    int place; /* keeps sorting stable */
    int column;
} Term;

typedef struct {
    Pool *pool;
    Rewriter *rewriter;
    GHashTable *frozen, *uses, *inner; /* `inner`: sums that are only part of a larger one */
    GHashTable *columns;               /* NULL unless sums go column by column */
} Factoring;

static bool is_sum(const Factoring *factoring, const Expr *expr)
{
    return (expr->op == OP_ADD || expr->op == OP_SUBTRACT || expr->op == OP_NEGATE) && expr->rate == RATE_POINT &&
           !g_hash_table_contains(factoring->frozen, expr);
}

static const Expr *replacement(const Factoring *factoring, const Expr *source)
{
    return g_hash_table_lookup(factoring->rewriter->replaced, source);
}

static Signed add(Pool *pool, Signed a, Signed b)
{
    if (!a.expr || !b.expr)
        return a.expr ? a : b;
    if (a.negative == b.negative)
        return (Signed){expr_binary(pool, OP_ADD, a.expr, b.expr), a.negative};
    return (Signed){expr_binary(pool, OP_SUBTRACT, a.negative ? b.expr : a.expr, a.negative ? a.expr : b.expr), false};
}

static Term peel_weight(const Factoring *factoring, Term term)
{
    Pool *pool = factoring->pool;
    const Expr *source = term.source;
    term.weight = expr_constant(pool, source->type, 1);
    /* Two weights are not multiplied together unless both are known, since their product alone could overflow. */
    while (source->op == OP_MULTIPLY && source->rate == RATE_POINT && source->arg[0]->rate < RATE_POINT &&
           !g_hash_table_contains(factoring->frozen, source)) {
        const Expr *weight = replacement(factoring, source->arg[0]);
        if (!expr_is(term.weight, 1)) {
            weight = expr_binary(pool, OP_MULTIPLY, term.weight, weight);
            if (weight->op != OP_CONSTANT || !isnormal((float)weight->value))
                break;
        }
        term.weight = weight;
        source = source->arg[1];
    }
    if (term.weight->op == OP_NEGATE || (term.weight->op == OP_CONSTANT && term.weight->value < 0)) {
        term.weight = term.weight->op == OP_NEGATE ? term.weight->arg[0] : expr_unary(pool, OP_NEGATE, term.weight);
        term.negative = !term.negative;
    }
    term.source = source;
    return term;
}

/* Takes apart the given terms, and the sums among them that nothing else uses. Repeats of one term are merged. */
static GArray *collect(const Factoring *factoring, const Term *given, int count, const Expr *root)
{
    GArray *terms = g_array_new(false, false, sizeof(Term));
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(Term));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (int i = count; i-- > 0;)
        g_array_append_val(stack, given[i]);
    while (stack->len) {
        Term term = g_array_index(stack, Term, stack->len - 1);
        const Expr *source = term.source;
        g_array_set_size(stack, stack->len - 1);
        if (is_sum(factoring, source) && (source == root || uses_of(factoring->uses, source) == 1)) {
            for (int i = source->arity; i-- > 0;) {
                Term part = {source->arg[i], NULL, term.negative != (source->op != OP_ADD && i == source->arity - 1),
                             0};
                g_array_append_val(stack, part);
            }
            continue;
        }
        term = peel_weight(factoring, term);
        term.place = terms->len;
        if (!factoring->columns || !column_offset(factoring->columns, term.source, &term.column))
            term.column = G_MAXINT / 2;
        int known = GPOINTER_TO_INT(g_hash_table_lookup(places, term.source));
        Term *twin = known ? &g_array_index(terms, Term, known - 1) : NULL;
        if (twin && twin->negative == term.negative && twin->weight->op == OP_CONSTANT &&
            term.weight->op == OP_CONSTANT) {
            twin->weight = expr_binary(factoring->pool, OP_ADD, twin->weight, term.weight);
        } else {
            g_array_append_val(terms, term);
            g_hash_table_insert(places, (void *)term.source, GINT_TO_POINTER(terms->len));
        }
    }
    return terms;
}

/* The keys that order terms: column, weight, invariants before taps before the rest, and the tap's place in memory. */
enum { KEY_COLUMN, KEY_WEIGHT, KEY_KIND, KEY_FIELD, KEY_LEVEL, KEY_AXES, KEYS = KEY_AXES + MAX_AXES };

static int key_of(const Term *term, int key)
{
    const Expr *source = term->source;
    switch (key) {
    case KEY_COLUMN: return term->column;
    case KEY_WEIGHT: return expr_is(term->weight, 1) ? -1 : term->weight->id;
    case KEY_KIND: return source->rate < RATE_POINT ? 0 : source->op == OP_LOAD ? 1 : 2;
    case KEY_FIELD: return source->cell.field;
    case KEY_LEVEL: return source->cell.level;
    default: return source->cell.offset[KEYS - 1 - key];
    }
}

static int compare_terms(const void *a, const void *b)
{
    for (int key = 0; key < KEYS; key++)
        if (key_of(a, key) != key_of(b, key))
            return key_of(a, key) - key_of(b, key);
    return ((const Term *)a)->place - ((const Term *)b)->place;
}

static Signed regroup(const Factoring *factoring, const Term *given, int count, const Expr *root, int depth);

/* Sums sorted terms that agree on the keys before `key`. The shape depends only on where the taps lie relative to each
 * other, so a neighbouring point's partial sums are the same nodes. */
static Signed sum_by(const Factoring *factoring, const Term *terms, int count, int key, int depth)
{
    Signed sum = {0};
    for (int first = 0, end; first < count; first = end) {
        for (end = first + 1; key < KEYS && end < count && key_of(&terms[end], key) == key_of(&terms[first], key);)
            end++;
        const Term *term = &terms[first];
        bool weighted = key == KEY_WEIGHT && !expr_is(term->weight, 1);
        Signed part = {replacement(factoring, term->source), term->negative};
        if (end - first > 1 && weighted && depth < DEEPEST)
            part = regroup(factoring, term, end - first, NULL, depth + 1);
        else if (end - first > 1 || key == KEY_COLUMN)
            part = sum_by(factoring, term, end - first, key + 1, depth);
        if (weighted)
            part.expr = expr_binary(factoring->pool, OP_MULTIPLY, term->weight, part.expr);
        sum = add(factoring->pool, sum, part);
    }
    return sum;
}

static Signed regroup(const Factoring *factoring, const Term *given, int count, const Expr *root, int depth)
{
    g_autoptr(GArray) terms = collect(factoring, given, count, root);
    g_array_sort(terms, compare_terms);
    return sum_by(factoring, &g_array_index(terms, Term, 0), terms->len, KEY_COLUMN, depth);
}

static const Expr *factor(void *data, const Expr *original, const Expr *rebuilt)
{
    const Factoring *factoring = data;
    if (!is_sum(factoring, original) || g_hash_table_contains(factoring->inner, original))
        return rebuilt;
    Signed sum = regroup(factoring, &(Term){.source = original}, 1, original, 0);
    return sum.negative ? expr_unary(factoring->pool, OP_NEGATE, sum.expr) : sum.expr;
}

static GPtrArray *factored(const Kernel *kernel, const GPtrArray *effects, bool by_column)
{
    Pool *pool = kernel->stencil->pool;
    g_autoptr(GPtrArray) values = effect_values(effects);
    g_autoptr(GPtrArray) nodes = walk_nodes(values);
    g_autoptr(GHashTable) uses = walk_uses(values);
    g_autoptr(GHashTable) frozen = find_frozen(effects);
    g_autoptr(GHashTable) inner = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) columns = by_column ? find_columns(kernel, nodes, lane_type_of(effects)) : NULL;
    Factoring factoring = {pool, NULL, frozen, uses, inner, columns};
    EACH (const Expr, node, nodes)
        for (int i = 0; i < node->arity && is_sum(&factoring, node); i++)
            if (uses_of(uses, node->arg[i]) == 1)
                g_hash_table_add(inner, (void *)node->arg[i]);
    g_autoptr(Rewriter) rewriter = factoring.rewriter = rewriter_new(pool, factor, &factoring);
    return effects_rewrite(effects, rewriter);
}

/* In a block of two rows, which has some of the sharing that any block has. */
static double pair_cost(const Kernel *kernel, GPtrArray *effects)
{
    const int axes = kernel->stencil->axes, lanes = lanes_of(kernel->target, lane_type_of(effects));
    Piece piece = {.effects = effects};
    place_fmas(kernel->stencil, kernel->target, &piece);
    const Block pair = {{1, 1 + (axes == 2), 1 + (axes > 2)}};
    return plan_shifts(kernel, block_effects(kernel->stencil, &piece, &pair, lanes), lanes).cost;
}

/* Summing each column by itself takes more multiplications, but lets lane shifts share the columns along x. The choice
 * ignores layouts, which must not change the bits. */
void factor_weights(const Stencil *stencil, const Target *target, Piece *piece)
{
    const Kernel kernel = {(Stencil *)stencil, .target = target};
    GPtrArray *by_weight = factored(&kernel, piece->effects, false);
    GPtrArray *by_column = target->shift_cost ? factored(&kernel, piece->effects, true) : NULL;
    piece->effects =
        by_column && pair_cost(&kernel, by_column) < 0.9 * pair_cost(&kernel, by_weight) ? by_column : by_weight;
}
