#include "dsl/check/checker.h"

#include <math.h>
#include <string.h>

/* A local is its expression, evaluated where it is used; so no stage in between may change what it reads. */
static bool still_holds(Checker *checker, const Symbol *local, int element, const Node *use)
{
    if (!checker->stages || local->stages[element] == (int)checker->stages->len)
        return true;
    g_autoptr(GPtrArray) nodes = walk_node(local->values[element]);
    for (guint i = local->stages[element]; i < checker->stages->len; i++)
        EACH (const Expr, node, nodes) {
            const Stage *stage = AT(checker->stages, i);
            const Cell *cell = &node->cell;
            const Effect *write =
                node->op != OP_LOAD ? NULL
                                    : effect_on(stage->effects, field_load(checker->stencil, cell->field, cell->level));
            if (write) {
                report_error(checker->diag, use->where,
                             "'%s' was read from a grid that has been written since; declare it again in this stage",
                             local->name);
                report_note(checker->diag, write->where, "the grid is written here");
                return false;
            }
        }
    return true;
}

const Expr *symbol_value(Checker *checker, const Symbol *symbol, int element, const Node *use)
{
    const Expr *value = symbol->values[element];
    if (symbol->broken)
        return NULL;
    if (!value)
        return FAIL(checker, use, "'%s' is used before it has a value", symbol->name);
    if (checker->context == IN_SIZE && value->op == OP_PARAM)
        return FAIL(checker, use, "'%s' is a param, but extents, the domain and the step count take only sizes",
                    symbol->name);
    return symbol->kind != SYMBOL_LOCAL || still_holds(checker, symbol, element, use) ? value : NULL;
}

static const Expr *lower_symbol(Checker *checker, const Symbol *symbol, const Node *node)
{
    switch (symbol->kind) {
    case SYMBOL_GRID: return FAIL(checker, node, "'%s' is a grid, so it needs subscripts", node->text);
    case SYMBOL_TILE:
        return FAIL(checker, node, "'%s' is not a number; did you mean '%s.size'?", node->text, node->text);
    case SYMBOL_RESULT:
        if (checker->context != IN_TEST)
            return FAIL(checker, node, "the result '%s' can be read only by 'iterate while'", node->text);
        return expr_leaf(checker->pool, OP_RESULT, symbol->argument->type, symbol->argument->index);
    case SYMBOL_VECTOR:
        checker->width = MAX(checker->width, symbol->shape.count);
        return symbol->values[MIN(checker->component, symbol->shape.count - 1)];
    default:
        if (symbol->shape.rank)
            return FAIL(checker, node, "'%s' is an array, so it needs subscripts", node->text);
        return symbol_value(checker, symbol, 0, node);
    }
}

static const Expr *lower_name(Checker *checker, const Node *node)
{
    const Symbol *symbol = lookup(checker, node->text);
    int axis = axis_named(checker, node->text);
    bool at_point = checker->context == IN_STEP || checker->context == IN_INITIAL;
    if (symbol && !(axis >= 0 && at_point && (symbol->kind == SYMBOL_GRID || symbol->shape.rank)))
        return lower_symbol(checker, symbol, node);
    if (node_is(node, "pi") || node_is(node, "π"))
        return expr_number(checker->pool, G_PI);
    if (checker->context == IN_SIZE)
        return size_named(checker, node->text, node->where);
    if (axis >= 0 && at_point)
        return expr_leaf(checker->pool, OP_COORDINATE, TYPE_EXACT, axis);
    if (node_is(node, "t") && checker->context == IN_INITIAL)
        return expr_number(checker->pool, 0);
    if (node_is(node, "t") && (at_point || checker->context == IN_TEST))
        return expr_leaf(checker->pool, OP_STEP, TYPE_EXACT, 0);
    report_unknown(checker, node);
    return NULL;
}

static const Expr *apply_operator(Pool *pool, char symbol, const Expr *left, const Expr *right)
{
    if (!left || !right)
        return NULL;
    switch (symbol) {
    case '+': return expr_binary(pool, OP_ADD, left, right);
    case '-': return expr_binary(pool, OP_SUBTRACT, left, right);
    case '*': return expr_binary(pool, OP_MULTIPLY, left, right);
    case '/': return expr_binary(pool, OP_DIVIDE, left, right);
    case '%': return expr_builtin(pool, "mod", left, right);
    case '^': return expr_builtin(pool, "pow", left, right);
    default: return expr_binary(pool, symbol == '&' ? OP_AND : OP_OR, left, right);
    }
}

static const Expr *lower_binary(Checker *checker, const Node *node)
{
    g_autoptr(GPtrArray) spine = g_ptr_array_new();
    for (; node->kind == NODE_BINARY; node = CHILD(node, 0))
        APPEND(spine, node);
    const Expr *left = lower(checker, node);
    for (guint i = spine->len; i-- > 0;) {
        node = AT(spine, i);
        char symbol = *node->text;
        bool decided = left && left->op == OP_CONSTANT && symbol == (left->value ? '|' : '&');
        left = apply_operator(checker->pool, symbol, left, decided ? left : lower(checker, CHILD(node, 1)));
    }
    return left;
}

/* `a < b < c` is `a < b && b < c`. Leaves the right side in `right`. */
static const Expr *lower_comparison(Checker *checker, const Node *node, const Expr **right)
{
    Pool *pool = checker->pool;
    const Expr *left = NULL, *before = expr_number(pool, 1);
    if (CHILD(node, 0)->kind == NODE_COMPARE)
        before = lower_comparison(checker, CHILD(node, 0), &left);
    else
        left = lower(checker, CHILD(node, 0));
    *right = lower(checker, CHILD(node, 1));
    if (!left || !*right || !before)
        return NULL;
    char symbol = *node->text;
    Op op = symbol == '=' ? OP_EQUAL : symbol == '!' ? OP_NOT_EQUAL : node->text[1] ? OP_LESS_EQUAL : OP_LESS;
    const Expr *test = symbol == '>' ? expr_binary(pool, op, *right, left) : expr_binary(pool, op, left, *right);
    return expr_binary(pool, OP_AND, before, test);
}

static const Expr *lower_ternary(Checker *checker, const Node *node)
{
    const Expr *condition = lower(checker, CHILD(node, 0));
    if (condition && condition->op == OP_CONSTANT)
        return lower(checker, CHILD(node, condition->value ? 1 : 2));
    const Expr *then = lower(checker, CHILD(node, 1)), *otherwise = lower(checker, CHILD(node, 2));
    return condition && then && otherwise ? expr_ternary(checker->pool, OP_SELECT, condition, then, otherwise) : NULL;
}

static const Expr *lower_unary(Checker *checker, const Node *node)
{
    const Expr *operand = lower(checker, CHILD(node, 0));
    if (!operand || node_is(node, "+"))
        return operand;
    return expr_unary(checker->pool, node_is(node, "-") ? OP_NEGATE : OP_NOT, operand);
}

static const Expr *lower_number(Checker *checker, const Node *node)
{
    double value = g_ascii_strtod(node->text, NULL);
    return isfinite(value) ? expr_number(checker->pool, value) : FAIL(checker, node, "this number is too large");
}

bool spend_terms(Checker *checker, const Node *node, int terms)
{
    if (checker->past_limit)
        return false;
    if ((node->where.source->usage->terms += terms) > MAX_EXPANSION)
        report_error(checker->diag, node->where, "this expands past the limit of %d terms", MAX_EXPANSION);
    else if (checker->context != IN_STRATEGY && g_hash_table_size(checker->pool->nodes) > MAX_OPERATIONS)
        report_error(checker->diag, node->where, "the stencil passes the limit of %d operations", MAX_OPERATIONS);
    else
        return true;
    checker->past_limit = true;
    return false;
}

const Expr *lower(Checker *checker, const Node *node)
{
    const Expr *right;
    if (!spend_terms(checker, node, 1))
        return NULL;
    switch (node->kind) {
    case NODE_NUMBER: return lower_number(checker, node);
    case NODE_NAME: return lower_name(checker, node);
    case NODE_UNARY: return lower_unary(checker, node);
    case NODE_BINARY: return lower_binary(checker, node);
    case NODE_COMPARE: return lower_comparison(checker, node, &right);
    case NODE_TERNARY: return lower_ternary(checker, node);
    case NODE_CALL: return lower_call(checker, node);
    case NODE_SET: return lower_set(checker, node);
    case NODE_ACCESS: return lower_access(checker, node);
    case NODE_PROPERTY:
        return checker->property ? checker->property(checker, node)
                                 : FAIL(checker, node, "only a strategy has properties");
    case NODE_TUPLE:
        if (COUNT(node) == 1)
            return lower(checker, CHILD(node, 0));
        break;
    default: break;
    }
    return FAIL(checker, node, "expected one value here, not a list or a range");
}

const Expr *lower_conditions(Checker *checker, const Node *list)
{
    const Expr *all = expr_number(checker->pool, 1);
    for (int i = 0; list && i < COUNT(list) && !(all && expr_is(all, 0)); i++)
        all = apply_operator(checker->pool, '&', all, lower(checker, CHILD(list, i)));
    return all;
}

bool lower_integer(Checker *checker, const Node *node, const char *what, int *value)
{
    const Expr *expr = lower(checker, node);
    if (!expr)
        return false;
    if (expr->op != OP_CONSTANT)
        return report_error(checker->diag, node->where, "%s must be a compile-time constant", what);
    if (!(fabs(expr->value) <= 1e9))
        return report_error(checker->diag, node->where, "%s is out of range", what);
    *value = (int)floor(expr->value);
    return true;
}

const Expr *lower_update(Checker *checker, const Node *assignment, const Expr *old)
{
    const Expr *value = lower(checker, CHILD(assignment, 1));
    if (!node_is(assignment, "="))
        value = apply_operator(checker->pool, *assignment->text, old, value);
    return value ? expr_as_number(checker->pool, value) : NULL;
}
