#include "dsl/ir/linear.h"

#include <math.h>

enum { VISITS = 200 }; /* a DAG can spell a tree of any size */

static bool add_term(Linear *sum, const Expr *atom, double factor)
{
    int at = 0;
    while (at < sum->count && sum->terms[at].atom != atom)
        at++;
    if (at == LINEAR_TERMS)
        return false;
    if (at == sum->count) {
        sum->terms[sum->count].atom = atom;
        sum->terms[sum->count++].factor = 0;
    }
    sum->terms[at].factor += factor;
    if (sum->terms[at].factor == 0)
        sum->terms[at] = sum->terms[--sum->count];
    return true;
}

static bool add_expr(Linear *sum, const Expr *expr, double factor, int *visits)
{
    const Expr *const *arg = expr->arg;
    if (--*visits < 0)
        return false;
    if (expr->op == OP_CONSTANT) {
        sum->constant += factor * expr->value;
        return true;
    }
    switch (expr->type == TYPE_EXACT ? expr->op : OP_LOAD) {
    case OP_NEGATE: return add_expr(sum, arg[0], -factor, visits);
    case OP_ADD:
    case OP_SUBTRACT:
        return add_expr(sum, arg[0], factor, visits) &&
               add_expr(sum, arg[1], expr->op == OP_ADD ? factor : -factor, visits);
    case OP_MULTIPLY:
        if (arg[0]->op == OP_CONSTANT && arg[0]->whole)
            return add_expr(sum, arg[1], factor * arg[0]->value, visits);
        break;
    default: break;
    }
    return add_term(sum, expr, factor);
}

Linear linear_of(const Expr *expr)
{
    Linear sum = {0};
    int visits = VISITS;
    return add_expr(&sum, expr, 1, &visits) ? sum : (Linear){0, 1, {{expr, 1}}};
}

bool linear_add(Linear *sum, const Linear *other, double factor)
{
    sum->constant += factor * other->constant;
    for (int i = 0; i < other->count; i++)
        if (!add_term(sum, other->terms[i].atom, factor * other->terms[i].factor))
            return false;
    return true;
}

double linear_factor(const Linear *sum, const Expr *atom)
{
    for (int i = 0; i < sum->count; i++)
        if (sum->terms[i].atom == atom)
            return sum->terms[i].factor;
    return 0;
}

/* sum + sign * term, where a NULL sum is empty. */
static const Expr *combine(Pool *pool, const Expr *sum, double sign, const Expr *term)
{
    if (!sum)
        return sign < 0 ? expr_unary(pool, OP_NEGATE, term) : term;
    return expr_binary(pool, sign < 0 ? OP_SUBTRACT : OP_ADD, sum, term);
}

const Expr *linear_expr(Pool *pool, const Linear *sum)
{
    const Expr *expr = NULL;
    for (int i = 0; i < sum->count; i++) {
        double factor = sum->terms[i].factor;
        const Expr *term = sum->terms[i].atom;
        if (fabs(factor) != 1)
            term = expr_binary(pool, OP_MULTIPLY, expr_number(pool, fabs(factor)), term);
        expr = combine(pool, expr, factor, term);
    }
    if (expr && sum->constant == 0)
        return expr;
    return combine(pool, expr, sum->constant, expr_number(pool, fabs(sum->constant)));
}

bool linear_distance(const Expr *a, const Expr *b, double *distance)
{
    Linear difference = linear_of(a), other = linear_of(b);
    bool fits = linear_add(&difference, &other, -1);
    *distance = difference.constant;
    return fits && difference.count == 0;
}

static const Expr *shift(Pool *pool, const Expr *expr, double amount, int depth)
{
    if (amount == 0)
        return expr;
    if (depth > 0 && (expr_calls(expr, "min") || expr_calls(expr, "max")))
        return expr_builtin(pool, expr->function->name, shift(pool, expr->arg[0], amount, depth - 1),
                            shift(pool, expr->arg[1], amount, depth - 1));
    Linear sum = linear_of(expr);
    sum.constant += amount;
    return linear_expr(pool, &sum);
}

const Expr *linear_shift(Pool *pool, const Expr *expr, double amount)
{
    return shift(pool, expr, amount, 6);
}
