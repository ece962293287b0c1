/* Who writes a cell that a boundary rule names: the first such rule, and not the operation. */
#include "dsl/check/checker.h"

#include "dsl/ir/region.h"

/* The condition, at a point of `stage`, that `rule` names the cell there. */
static const Expr *names_point(const Stencil *stencil, const Stage *rule, const Stage *stage)
{
    return expr_binary(stencil->pool, OP_AND, region_holds_point(stencil, &rule->region, &stage->region),
                       rule->condition);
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

static bool may_name(const Stencil *stencil, const Stage *rule, const Stage *stage, const Expr *cell)
{
    return rule->kind == STAGE_RULE && effect_on(rule->effects, cell) &&
           !regions_disjoint(stencil, &rule->region, &stage->region);
}

/* What a stage leaves in a cell to which it assigns `value`: where one of the first `rules` stages names it, the cell.
 */
static const Expr *unless_ruled(const Stencil *stencil, const Stage *stage, guint rules, const Expr *cell,
                                const Expr *value)
{
    for (guint i = 0; i < rules; i++) {
        const Stage *rule = AT(stencil->stages, i);
        if (may_name(stencil, rule, stage, cell) && !reads_written(stencil, rule->condition, false))
            value = expr_ternary(stencil->pool, OP_SELECT, names_point(stencil, rule, stage), cell, value);
    }
    return value;
}

typedef struct {
    const Stencil *stencil;
    const Stage *stage;
} Reader;

static const Expr *read_back(void *context, G_GNUC_UNUSED const Expr *original, const Expr *expr)
{
    const Reader *reader = context;
    const Stencil *stencil = reader->stencil;
    if (expr->op != OP_WRITTEN)
        return expr;
    return unless_ruled(stencil, reader->stage, stencil->stages->len, expr_load(stencil->pool, expr->type, &expr->cell),
                        expr->arg[0]);
}

/* Returns whether the rule at `index` is still a stage of its own. */
static bool follow_clamps(Checker *checker, guint index)
{
    const Stencil *stencil = checker->stencil;
    const Stage *later = AT(stencil->stages, index);
    const Effect *effect = AT(later->effects, 0);
    for (guint i = 0; i < index; i++) {
        Stage *rule = AT(stencil->stages, i);
        if (!may_name(stencil, rule, later, effect->cell) || !reads_written(stencil, rule->condition, false))
            continue;
        if (i + 1 == index && join(stencil, rule, later))
            return false;
        report_error(checker->diag, effect->where,
                     "this rule may name the same cells as an earlier one, whose condition reads what the step writes; "
                     "put this rule first");
        report_note(checker->diag, ((const Effect *)AT(rule->effects, 0))->where, "the earlier rule is here");
    }
    return true;
}

void apply_precedence(Checker *checker)
{
    const Stencil *stencil = checker->stencil;
    GPtrArray *stages = stencil->stages;
    for (guint i = 0; i < stages->len; i++) {
        Stage *stage = AT(stages, i);
        bool rule = stage->kind == STAGE_RULE;
        g_autoptr(Rewriter) rewriter = rewriter_new(checker->pool, read_back, &(Reader){stencil, stage});
        stage->effects = effects_rewrite(stage->effects, rewriter);
        EACH (Effect, effect, stage->effects)
            if (effect->cell)
                effect->value = unless_ruled(stencil, stage, rule ? i : stages->len, effect->cell, effect->value);
        if (rule && !follow_clamps(checker, i))
            g_ptr_array_remove_index(stages, i--);
    }
}
