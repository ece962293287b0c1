#include "dsl/ir/split.h"

#include "dsl/ir/linear.h"
#include "dsl/ir/region.h"

#include <math.h>

/* A comparison that has one truth below `first`, one from `first` to `last`, and one above. */
typedef struct {
    const Expr *comparison;
    int axis;
    const Expr *first, *last;
    bool truth[3];
} Threshold;

/* Recognises (+-coordinate + whole) compared with a bound, where neither changes during a call. */
static bool find_threshold(Pool *pool, const Expr *node, Threshold *found)
{
    if (node->op < OP_LESS || node->op > OP_NOT_EQUAL || node->type != TYPE_EXACT || node->rate < RATE_ROW)
        return false;
    int side = node->arg[1]->rate > RATE_CALL;
    const Expr *bound = node->arg[1 - side];
    if (bound->rate > RATE_CALL || !node->arg[side]->whole || (bound->op == OP_CONSTANT && !isfinite(bound->value)))
        return false;
    Linear rest = linear_of(node->arg[side]);
    const Expr *coordinate = NULL;
    for (int i = 0; i < rest.count; i++)
        if (rest.terms[i].atom->rate > RATE_CALL) {
            if (coordinate)
                return false;
            coordinate = rest.terms[i].atom;
        }
    double sign = linear_factor(&rest, coordinate);
    if (!coordinate || coordinate->op != OP_COORDINATE || fabs(sign) != 1)
        return false;
    linear_add(&rest, &(Linear){0, 1, {{coordinate, 1}}}, -sign);

    /* The sides are equal where the coordinate is sign * (bound - rest); the bound is rounded before the shift. */
    const Expr *shift = linear_expr(pool, &rest), *ends[2];
    for (int up = 0; up < 2; up++) {
        const Expr *whole = bound->whole ? bound : expr_builtin(pool, up ? "ceil" : "floor", bound, NULL);
        Linear end = linear_of(expr_binary(pool, OP_SUBTRACT, sign > 0 ? whole : shift, sign > 0 ? shift : whole));
        ends[up] = linear_expr(pool, &end);
    }
    *found = (Threshold){node, coordinate->index, ends[sign > 0], ends[sign < 0], {false}};
    for (int part = 0; part < 3; part++) {
        double operands[2] = {0, 0};
        operands[side] = sign * (part - 1);
        found->truth[part] = expr_apply(node, operands);
    }
    return true;
}

Piece *piece_assuming(const Stencil *stencil, const Piece *piece, const Expr *condition, bool truth)
{
    g_autoptr(Rewriter) rewriter = rewriter_new(stencil->pool, NULL, NULL);
    if (condition)
        rewriter_replace(rewriter, condition, expr_constant(stencil->pool, condition->type, truth));
    Piece *copy = COPY(stencil->pool->arena, piece);
    copy->effects = effects_rewrite(piece->effects, rewriter);
    drop_idle_stores(copy->effects);
    return copy;
}

static bool split(const Stencil *stencil, const Piece *piece, GPtrArray *pieces, int *budget)
{
    if (!piece->effects->len)
        return true;
    Threshold threshold;
    bool found = false;
    g_autoptr(GPtrArray) nodes = effect_nodes(piece->effects);
    for (guint i = 0; i < nodes->len && !found; i++)
        found = find_threshold(stencil->pool, AT(nodes, i), &threshold);
    if (!found) {
        APPEND(pieces, piece);
        return pieces->len <= MAX_PIECES;
    }

    Pool *pool = stencil->pool;
    const Expr *lows[] = {NULL, threshold.first, linear_shift(pool, threshold.last, 1)};
    const Expr *highs[] = {linear_shift(pool, threshold.first, -1), threshold.last, NULL};
    for (int part = 0, last; part < 3; part = last + 1) {
        for (last = part; last < 2 && threshold.truth[last + 1] == threshold.truth[part];)
            last++;
        Region region = region_cut(stencil, &piece->region, threshold.axis, lows[part], highs[last]);
        if (region_is_empty(stencil, &region))
            continue;
        Piece *decided = piece_assuming(stencil, piece, threshold.comparison, threshold.truth[part]);
        decided->region = region;
        if (--*budget < 0 || !split(stencil, decided, pieces, budget))
            return false;
    }
    return true;
}

void split_stage(const Stencil *stencil, Stage *stage)
{
    const Piece *whole = piece_assuming(stencil, &(Piece){.region = stage->region, .effects = stage->effects}, NULL, 0);
    int budget = 16 * MAX_PIECES;
    if (!split(stencil, whole, stage->pieces, &budget)) {
        g_ptr_array_set_size(stage->pieces, 0);
        APPEND(stage->pieces, whole);
    }
}
