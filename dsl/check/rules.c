/* Who writes a cell that a boundary rule names: the first such rule, and not the operation. */
#include "dsl/check/checker.h"

#include "dsl/ir/region.h"

/* The condition, at a point of `stage`, that `rule` names the cell there. */
static const Expr *names_point(const Stencil *stencil, const Stage *rule, const Stage *stage)
{
    Pool *pool = stencil->pool;
    const Expr *named = rule->condition;
    for (int axis = stencil->axes; axis-- > 0;) {
        const Expr *at = expr_leaf(pool, OP_COORDINATE, TYPE_EXACT, axis);
        const Expr *low = rule->region.low[axis], *high = rule->region.high[axis];
        if (region_within_along(stencil, &stage->region, &rule->region, axis))
            continue;
        const Expr *inside = low == high ? expr_binary(pool, OP_EQUAL, at, low)
                                         : expr_binary(pool, OP_AND, expr_binary(pool, OP_LESS_EQUAL, low, at),
                                                       expr_binary(pool, OP_LESS_EQUAL, at, high));
        named = expr_binary(pool, OP_AND, inside, named);
    }
    return named;
}

/* Whether an expression reads a buffer that the step writes; with `beside`, only at a cell other than the point. */
static bool reads_written(const Stencil *stencil, const Expr *expr, bool beside)
{
    g_autoptr(GPtrArray) nodes = walk_node(expr);
    EACH (const Expr, node, nodes)
        EACH (const Stage, stage, stencil->stages)
            if (node->op == OP_LOAD && !(beside && cell_is_point(&node->cell)) &&
                effect_on(stage->effects, field_load(stencil, node->cell.field, node->cell.level)))
                return true;
    return false;
}

/* A condition on what the step writes, as in a clamp, has one moment at which it can be tested. So a later rule for
 * the same cells has to join the earlier one's stage, where it takes the place of leaving the cell alone. */
static bool join(const Stencil *stencil, Stage *earlier, const Stage *later)
{
    Effect *first = AT(earlier->effects, 0);
    const Effect *second = AT(later->effects, 0);
    if (!region_within(stencil, &earlier->region, &later->region) ||
        !region_within(stencil, &later->region, &earlier->region) || reads_written(stencil, second->value, true))
        return false;
    first->value = expr_ternary(stencil->pool, OP_SELECT, earlier->condition, first->value, second->value);
    earlier->condition = expr_binary(stencil->pool, OP_OR, earlier->condition, later->condition);
    g_ptr_array_extend(earlier->statements, later->statements, NULL, NULL);
    return true;
}

void apply_precedence(Checker *checker)
{
    const Stencil *stencil = checker->stencil;
    GPtrArray *stages = stencil->stages;
    for (guint r = 0; r < stages->len; r++) {
        Stage *rule = AT(stages, r);
        if (rule->kind != STAGE_RULE)
            continue;
        const Effect *own = AT(rule->effects, 0);
        for (guint s = 0; s < stages->len; s++) {
            const Stage *stage = AT(stages, s);
            Effect *effect = effect_on(stage->effects, own->cell);
            if (!effect || (stage->kind == STAGE_RULE && s <= r) ||
                regions_disjoint(stencil, &rule->region, &stage->region))
                continue;
            if (!reads_written(stencil, rule->condition, false)) {
                const Expr *named = names_point(stencil, rule, stage);
                effect->value = expr_ternary(checker->pool, OP_SELECT, named, effect->cell, effect->value);
            } else if (s == r + 1 && join(stencil, rule, stage)) {
                g_ptr_array_remove_index(stages, s--);
            } else if (s > r) {
                report_error(checker->diag, effect->where,
                             "this rule may name the same cells as an earlier one, whose condition reads what the "
                             "step writes; put this rule first");
                report_note(checker->diag, own->where, "the earlier rule is here");
            }
        }
    }
}
