#include "dsl/ir/region.h"

#include "dsl/ir/linear.h"

/* Whether b - a - margin is a constant >= 0 plus multiples of the domain's spans, which are >= 0. */
static bool linear_at_most(const Stencil *stencil, const Expr *a, int margin, const Expr *b)
{
    Linear slack = linear_of(b), other = linear_of(a);
    if (!linear_add(&slack, &other, -1))
        return false;
    for (int axis = 0; axis < stencil->axes && slack.count; axis++) {
        Linear span = linear_of(stencil->domain.high[axis]), low = linear_of(stencil->domain.low[axis]);
        if (!linear_add(&span, &low, -1) || !span.count)
            continue;
        double multiple = linear_factor(&slack, span.terms[0].atom) / span.terms[0].factor;
        span.constant -= stencil->least_span;
        if (multiple > 0 && !linear_add(&slack, &span, -multiple))
            return false;
    }
    return !slack.count && slack.constant >= margin;
}

static bool at_most(const Stencil *stencil, const Expr *a, int margin, const Expr *b, int *visits)
{
    if (--*visits < 0)
        return false;
    if (a == b)
        return margin <= 0;
#define LEFT(i) at_most(stencil, a->arg[i], margin, b, visits)
#define RIGHT(i) at_most(stencil, a, margin, b->arg[i], visits)
    if (expr_calls(a, "max"))
        return LEFT(0) && LEFT(1);
    if (expr_calls(b, "min"))
        return RIGHT(0) && RIGHT(1);
    if (expr_calls(a, "min") && (LEFT(0) || LEFT(1)))
        return true;
    if (expr_calls(b, "max"))
        return RIGHT(0) || RIGHT(1);
    return linear_at_most(stencil, a, margin, b);
}

bool proves_at_most(const Stencil *stencil, const Expr *a, int margin, const Expr *b)
{
    int visits = 500;
    return at_most(stencil, a, margin, b, &visits);
}

bool region_is_empty(const Stencil *stencil, const Region *region)
{
    for (int axis = 0; axis < stencil->axes; axis++)
        if (proves_at_most(stencil, region->high[axis], 1, region->low[axis]))
            return true;
    return false;
}

bool region_within_along(const Stencil *stencil, const Region *inner, const Region *outer, int axis)
{
    return proves_at_most(stencil, outer->low[axis], 0, inner->low[axis]) &&
           proves_at_most(stencil, inner->high[axis], 0, outer->high[axis]);
}

bool region_within(const Stencil *stencil, const Region *inner, const Region *outer)
{
    for (int axis = 0; axis < stencil->axes; axis++)
        if (!region_within_along(stencil, inner, outer, axis))
            return false;
    return true;
}

bool regions_disjoint(const Stencil *stencil, const Region *a, const Region *b)
{
    for (int axis = 0; axis < stencil->axes; axis++) {
        if (stencil->periodic[axis] && !(region_within_along(stencil, a, &stencil->domain, axis) &&
                                         region_within_along(stencil, b, &stencil->domain, axis)))
            continue;
        if (proves_at_most(stencil, a->high[axis], 1, b->low[axis]) ||
            proves_at_most(stencil, b->high[axis], 1, a->low[axis]))
            return true;
    }
    return false;
}

static const Expr *extreme(const Stencil *stencil, bool greater, const Expr *a, const Expr *b)
{
    if (proves_at_most(stencil, a, 0, b))
        return greater ? b : a;
    if (proves_at_most(stencil, b, 0, a))
        return greater ? a : b;
    return expr_builtin(stencil->pool, greater ? "max" : "min", a, b);
}

Region region_cut(const Stencil *stencil, const Region *region, int axis, const Expr *low, const Expr *high)
{
    Region cut = *region;
    if (low)
        cut.low[axis] = extreme(stencil, true, cut.low[axis], low);
    if (high)
        cut.high[axis] = extreme(stencil, false, cut.high[axis], high);
    return cut;
}

Region region_reached(const Stencil *stencil, const Region *points, const Cell *cell)
{
    Region cells = {0};
    for (int axis = 0; axis < stencil->axes; axis++) {
        const Expr *fixed = cell->fixed[axis];
        cells.low[axis] = fixed ? fixed : linear_shift(stencil->pool, points->low[axis], cell->offset[axis]);
        cells.high[axis] = fixed ? fixed : linear_shift(stencil->pool, points->high[axis], cell->offset[axis]);
    }
    return cells;
}

const Expr *region_holds_point(const Stencil *stencil, const Region *region, const Region *among)
{
    Pool *pool = stencil->pool;
    const Expr *holds = expr_number(pool, 1);
    for (int axis = stencil->axes; axis-- > 0;) {
        const Expr *at = expr_leaf(pool, OP_COORDINATE, TYPE_EXACT, axis);
        const Expr *low = region->low[axis], *high = region->high[axis];
        if (region_within_along(stencil, among, region, axis))
            continue;
        const Expr *inside = low == high ? expr_binary(pool, OP_EQUAL, at, low)
                                         : expr_binary(pool, OP_AND, expr_binary(pool, OP_LESS_EQUAL, low, at),
                                                       expr_binary(pool, OP_LESS_EQUAL, at, high));
        holds = expr_binary(pool, OP_AND, inside, holds);
    }
    return holds;
}

bool region_is_flat(const Region *region, int axis)
{
    return region->low[axis] == region->high[axis];
}
