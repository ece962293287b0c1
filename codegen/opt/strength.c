/* The passes that trade an operation for cheaper ones. */
#include "codegen/opt/passes.h"

#include <math.h>

enum { LARGEST_POWER = 16 };

typedef struct {
    Pool *pool;
    GHashTable *frozen, *uses;
} Context;

static const Expr *multiply_out(Pool *pool, const Expr *base, int power)
{
    if (power == 1)
        return base;
    const Expr *half = multiply_out(pool, base, power / 2), *square = expr_binary(pool, OP_MULTIPLY, half, half);
    return power % 2 ? expr_binary(pool, OP_MULTIPLY, square, base) : square;
}

static const Expr *reduce_power(Pool *pool, const Expr *power)
{
    const Expr *base = power->arg[0], *exponent = power->arg[1], *one = expr_constant(pool, power->type, 1);
    if (expr_is(exponent, 0.5)) { /* unlike a root, the power of minus infinity is infinite */
        const Expr *endless = expr_binary(pool, OP_EQUAL, base, expr_number(pool, -INFINITY));
        return expr_ternary(pool, OP_SELECT, endless, expr_number(pool, INFINITY),
                            expr_builtin(pool, "sqrt", base, NULL));
    }
    if (exponent->op != OP_CONSTANT || !exponent->whole || fabs(exponent->value) > LARGEST_POWER)
        return power;
    if (exponent->value == 0)
        return one;
    const Expr *product = multiply_out(pool, base, (int)fabs(exponent->value));
    return exponent->value < 0 ? expr_binary(pool, OP_DIVIDE, one, product) : product;
}

/* The reciprocal of a power of two is exact, so that one is used even where rounding must not change. */
static const Expr *reduce_division(Pool *pool, const Expr *quotient, bool frozen)
{
    const Expr *divisor = quotient->arg[1];
    if (quotient->rate < RATE_POINT || divisor->rate == RATE_POINT)
        return quotient;
    const Expr *reciprocal = expr_binary(pool, OP_DIVIDE, expr_number(pool, 1), divisor);
    int exponent;
    bool constant = divisor->op == OP_CONSTANT, exact = constant && fabs(frexp(divisor->value, &exponent)) == 0.5;
    if ((frozen && !exact) || (constant && !isnormal(quotient->type == TYPE_FLOAT ? (float)reciprocal->value : 1.0f)) ||
        (constant && !isnormal(reciprocal->value)))
        return quotient;
    return expr_binary(pool, OP_MULTIPLY, reciprocal, quotient->arg[0]);
}

static const Expr *reduce(void *data, const Expr *original, const Expr *expr)
{
    const Context *context = data;
    Pool *pool = context->pool;
    if (expr_calls(expr, "pow"))
        return reduce_power(pool, expr);
    if (expr->op == OP_DIVIDE)
        return reduce_division(pool, expr, g_hash_table_contains(context->frozen, original));
    if (!expr_calls(expr, "mod") || !expr->whole || expr->type != TYPE_EXACT)
        return expr;
    const Expr *a = expr->arg[0], *b = expr->arg[1];
    const Expr *times =
        expr_builtin(pool, "floor", reduce_division(pool, expr_binary(pool, OP_DIVIDE, a, b), true), NULL);
    return expr_binary(pool, OP_SUBTRACT, a, expr_binary(pool, OP_MULTIPLY, b, times));
}

void reduce_strength(const Stencil *stencil, G_GNUC_UNUSED const Target *target, Piece *piece)
{
    g_autoptr(GHashTable) frozen = find_frozen(piece->effects);
    rewrite_piece(stencil, piece, reduce, &(Context){stencil->pool, frozen, NULL});
}

/* A product that something else needs as well is fused only if a factor is invariant, and so costs no register. */
static const Expr *fuse(void *data, const Expr *original, const Expr *sum)
{
    const Context *context = data;
    Pool *pool = context->pool;
    if ((sum->op != OP_ADD && sum->op != OP_SUBTRACT) || g_hash_table_contains(context->frozen, original))
        return sum;
    for (int side = 2; side-- > 0;) {
        const Expr *product = sum->arg[side], *other = sum->arg[1 - side];
        if (product->op != OP_MULTIPLY || product->rate != RATE_POINT ||
            (uses_of(context->uses, original->arg[side]) > 1 && product->arg[0]->rate == RATE_POINT))
            continue;
        const Expr *factor = product->arg[0];
        if (sum->op == OP_SUBTRACT)
            *(side ? &factor : &other) = expr_unary(pool, OP_NEGATE, side ? factor : other);
        return expr_ternary(pool, OP_FMA, factor, product->arg[1], other);
    }
    return sum;
}

void place_fmas(const Stencil *stencil, const Target *target, Piece *piece)
{
    if (!target->fma)
        return;
    g_autoptr(GPtrArray) values = effect_values(piece->effects);
    g_autoptr(GHashTable) uses = walk_uses(values);
    g_autoptr(GHashTable) frozen = find_frozen(piece->effects);
    rewrite_piece(stencil, piece, fuse, &(Context){stencil->pool, frozen, uses});
}
