/* The passes that change no value. Building the DAG has already worked out what is wholly constant, shared what is
 * spelt alike, and left out what no store needs; these find what remains. */
#include "codegen/opt/passes.h"

static const Expr *fold_cast(Pool *pool, const Expr *cast)
{
    const Expr *operand = cast->arg[0];
    if (operand->op == OP_CAST && operand->type != TYPE_FLOAT)
        return expr_cast(pool, cast->type, operand->arg[0]);
    if (operand->op == OP_SELECT && operand->arg[1]->rate < operand->rate && operand->arg[2]->rate < operand->rate)
        return expr_cast(
            pool, cast->type,
            expr_ternary(pool, OP_SELECT, operand->arg[0]->op == OP_CAST ? operand->arg[0]->arg[0] : operand->arg[0],
                         expr_cast(pool, cast->type, operand->arg[1]), expr_cast(pool, cast->type, operand->arg[2])));
    return cast;
}

/* 0 * a stays, since a may be NaN or infinite. */
static const Expr *fold(void *pool, G_GNUC_UNUSED const Expr *original, const Expr *expr)
{
    const Expr *a = expr->arg[0], *b = expr->arg[1];
    switch (expr->op) {
    case OP_CAST: return fold_cast(pool, expr);
    case OP_NEGATE:
    case OP_NOT: return a->op == expr->op ? a->arg[0] : expr;
    case OP_ADD: return expr_is(a, 0) ? b : expr;
    case OP_SUBTRACT: return expr_is(b, 0) ? a : expr;
    case OP_MULTIPLY: return expr_is(a, 1) ? b : expr_is(a, -1) ? expr_unary(pool, OP_NEGATE, b) : expr;
    case OP_DIVIDE: return expr_is(b, 1) ? a : expr;
    default: return expr;
    }
}

void fold_constants(const Stencil *stencil, G_GNUC_UNUSED const Target *target, Piece *piece)
{
    rewrite_piece(stencil, piece, fold, stencil->pool);
}

void remove_dead_code(const Stencil *stencil, G_GNUC_UNUSED const Target *target, Piece *piece)
{
    rewrite_piece(stencil, piece, NULL, NULL);
    drop_idle_stores(piece->effects);
}

static const Expr *order_operands(void *pool, G_GNUC_UNUSED const Expr *original, const Expr *expr)
{
    Op op = expr->op;
    bool commutes =
        op == OP_ADD || op == OP_MULTIPLY || op == OP_EQUAL || op == OP_NOT_EQUAL || op == OP_AND || op == OP_OR;
    return commutes && expr->arg[0]->id > expr->arg[1]->id ? expr_binary(pool, op, expr->arg[1], expr->arg[0]) : expr;
}

void share_subexpressions(const Stencil *stencil, G_GNUC_UNUSED const Target *target, Piece *piece)
{
    rewrite_piece(stencil, piece, order_operands, stencil->pool);
}
