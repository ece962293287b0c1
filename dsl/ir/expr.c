#include "dsl/ir/expr.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

enum { KEY_BYTES = offsetof(Expr, id) };

static guint hash_node(const void *node)
{
    guint64 words[KEY_BYTES / sizeof(guint64)], hash = 0;
    memcpy(words, node, sizeof words);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = (hash ^ words[i] ^ (hash >> 29)) * 0x9E3779B97F4A7C15u;
    return hash >> 32;
}

/* By bytes, so that 0 and -0 differ and a NaN equals itself. The key has no padding. */
static gboolean same_node(const void *a, const void *b)
{
    return memcmp(a, b, KEY_BYTES) == 0;
}

Pool *pool_new(Arena *arena)
{
    Pool *pool = NEW(arena, Pool);
    pool->arena = arena;
    pool->nodes = arena_own(arena, g_hash_table_new(hash_node, same_node), (GDestroyNotify)g_hash_table_unref);
    return pool;
}

static Rate own_rate(const Expr *expr)
{
    switch (expr->op) {
    case OP_SIZE:
    case OP_PARAM:
    case OP_TUNABLE: return RATE_CALL;
    case OP_RESULT:
    case OP_VARIABLE:
    case OP_STEP: return RATE_STEP;
    case OP_COORDINATE: return expr->index ? RATE_ROW : RATE_POINT;
    case OP_LOAD: return expr->cell.fixed[0] ? RATE_ROW : RATE_POINT;
    case OP_WRITTEN: return RATE_POINT;
    case OP_CALL: return expr->function->traits & FUNCTION_USERS ? RATE_CALL : RATE_CONSTANT;
    default: return RATE_CONSTANT;
    }
}

static bool is_whole(const Expr *expr)
{
    bool operands = true;
    for (int i = expr->op == OP_SELECT; i < expr->arity; i++)
        operands &= expr->arg[i]->whole;
    switch (expr->op) {
    case OP_CONSTANT: return isfinite(expr->value) && expr->value == floor(expr->value);
    case OP_PARAM:
    case OP_RESULT:
    case OP_LOAD:
    case OP_WRITTEN:
    case OP_DIVIDE: return false;
    case OP_CALL:
        return (expr->function->traits & FUNCTION_INTEGER) || (operands && (expr->function->traits & FUNCTION_CLOSED));
    default: return operands;
    }
}

static const Expr *intern(Pool *pool, const Expr *key)
{
    Expr *expr = g_hash_table_lookup(pool->nodes, key);
    if (expr)
        return expr;
    expr = COPY(pool->arena, key);
    expr->id = g_hash_table_size(pool->nodes);
    expr->rate = own_rate(expr);
    for (int i = 0; i < expr->arity; i++)
        expr->rate = MAX(expr->rate, expr->arg[i]->rate);
    expr->condition = expr->op >= OP_LESS || (expr->op == OP_CAST && expr->arg[0]->condition);
    expr->whole = is_whole(expr);
    g_hash_table_add(pool->nodes, expr);
    return expr;
}

const Expr *expr_constant(Pool *pool, Type type, double value)
{
    return intern(pool, &(Expr){OP_CONSTANT, type, .value = type == TYPE_FLOAT ? (float)value : value});
}

const Expr *expr_number(Pool *pool, double value)
{
    return expr_constant(pool, TYPE_EXACT, value);
}

const Expr *expr_leaf(Pool *pool, Op op, Type type, int index)
{
    return intern(pool, &(Expr){op, type, .index = index});
}

const Expr *expr_load(Pool *pool, Type type, const Cell *cell)
{
    return intern(pool, &(Expr){OP_LOAD, type, .cell = *cell});
}

const Expr *expr_written(Pool *pool, const Cell *cell, const Expr *value)
{
    return intern(pool, &(Expr){OP_WRITTEN, value->type, 1, .arg = {value}, .cell = *cell});
}

const Expr *expr_cast(Pool *pool, Type type, const Expr *operand)
{
    if (operand->type == type)
        return operand;
    if (operand->op == OP_CONSTANT)
        return expr_constant(pool, type, operand->value);
    return intern(pool, &(Expr){OP_CAST, type, 1, .arg = {operand}});
}

const Expr *expr_as_number(Pool *pool, const Expr *expr)
{
    if (!expr->condition)
        return expr;
    return expr_ternary(pool, OP_SELECT, expr, expr_constant(pool, expr->type, 1), expr_constant(pool, expr->type, 0));
}

const Expr *expr_as_condition(Pool *pool, const Expr *expr)
{
    if (expr->op == OP_SELECT && expr_is(expr->arg[1], 1) && expr_is(expr->arg[2], 0))
        return expr->arg[0];
    return expr->condition ? expr : expr_binary(pool, OP_NOT_EQUAL, expr, expr_number(pool, 0));
}

/* What a constant condition, or two equal choices, leave of an operation; otherwise NULL. */
static const Expr *decide(const Expr *key)
{
    const Expr *const *arg = key->arg;
    if (key->op == OP_SELECT && (arg[0]->op == OP_CONSTANT || arg[1] == arg[2]))
        return arg[0]->value ? arg[1] : arg[2];
    for (int i = 0; i < 2 && (key->op == OP_AND || key->op == OP_OR); i++)
        if (arg[i]->op == OP_CONSTANT || arg[0] == arg[1])
            return (arg[i]->value != 0) == (key->op == OP_OR) ? arg[i] : arg[1 - i];
    return NULL;
}

static const Expr *operation(Pool *pool, Op op, const Function *function, int arity, const Expr *const *operands)
{
    Expr key = {op, TYPE_EXACT, arity, .function = function};
    for (int i = 0; i < arity; i++) {
        bool condition = op >= OP_AND || (op == OP_SELECT && i == 0);
        key.arg[i] = condition ? expr_as_condition(pool, operands[i]) : expr_as_number(pool, operands[i]);
        if (op != OP_SELECT || i > 0)
            key.type = MAX(key.type, key.arg[i]->type);
    }
    bool constant = own_rate(&key) == RATE_CONSTANT;
    double values[MAX_OPERANDS] = {0};
    for (int i = 0; i < arity; i++) {
        key.arg[i] = expr_cast(pool, key.type, key.arg[i]);
        constant &= key.arg[i]->op == OP_CONSTANT;
        values[i] = key.arg[i]->value;
    }
    if (constant)
        return expr_constant(pool, key.type, expr_apply(&key, values));
    if ((op == OP_ADD || op == OP_MULTIPLY) && key.arg[0]->rate > key.arg[1]->rate) {
        const Expr *slower = key.arg[1];
        key.arg[1] = key.arg[0];
        key.arg[0] = slower;
    }
    const Expr *decided = decide(&key);
    return decided ? decided : intern(pool, &key);
}

const Expr *expr_unary(Pool *pool, Op op, const Expr *operand)
{
    return operation(pool, op, NULL, 1, &operand);
}

const Expr *expr_binary(Pool *pool, Op op, const Expr *left, const Expr *right)
{
    return operation(pool, op, NULL, 2, (const Expr *[]){left, right});
}

const Expr *expr_ternary(Pool *pool, Op op, const Expr *first, const Expr *second, const Expr *third)
{
    return operation(pool, op, NULL, 3, (const Expr *[]){first, second, third});
}

const Expr *expr_call(Pool *pool, const Function *function, const Expr *const *operands)
{
    return operation(pool, OP_CALL, function, function->arity, operands);
}

const Expr *expr_builtin(Pool *pool, const char *name, const Expr *first, const Expr *second)
{
    return expr_call(pool, function_named(name), (const Expr *[MAX_OPERANDS]){first, second});
}

const Expr *expr_rebuild(Pool *pool, const Expr *expr, const Expr *const *operands)
{
    if (memcmp(expr->arg, operands, expr->arity * sizeof *operands) == 0)
        return expr;
    if (expr->op == OP_CAST)
        return expr_cast(pool, expr->type, operands[0]);
    if (expr->op == OP_WRITTEN)
        return expr_written(pool, &expr->cell, operands[0]);
    return expr_cast(pool, expr->type, operation(pool, expr->op, expr->function, expr->arity, operands));
}

const Expr *expr_floor(Pool *pool, const Expr *expr)
{
    expr = expr_cast(pool, TYPE_EXACT, expr_as_number(pool, expr));
    return expr->whole ? expr : expr_builtin(pool, "floor", expr, NULL);
}

bool expr_is(const Expr *expr, double value)
{
    return expr->op == OP_CONSTANT && expr->value == value;
}

bool expr_calls(const Expr *expr, const char *name)
{
    return expr->op == OP_CALL && strcmp(expr->function->name, name) == 0;
}

double expr_apply(const Expr *expr, const double *operands)
{
    double a = operands[0], b = expr->arity > 1 ? operands[1] : 0;
    switch (expr->op) {
    case OP_NEGATE: return -a;
    case OP_ADD: return a + b;
    case OP_SUBTRACT: return a - b;
    case OP_MULTIPLY: return a * b;
    case OP_DIVIDE: return a / b;
    case OP_FMA: return fma(a, b, operands[2]);
    case OP_CALL: return expr->function->traits & FUNCTION_USERS ? NAN : function_evaluate(expr->function, operands);
    case OP_SELECT: return a ? b : operands[2];
    case OP_LESS: return a < b;
    case OP_LESS_EQUAL: return a <= b;
    case OP_EQUAL: return a == b;
    case OP_NOT_EQUAL: return a != b;
    case OP_AND: return a && b;
    case OP_OR: return a || b;
    case OP_NOT: return !a;
    default: return a;
    }
}

bool cell_is_point(const Cell *cell)
{
    for (int axis = 0; axis < MAX_AXES; axis++)
        if (cell->offset[axis] || cell->fixed[axis])
            return false;
    return true;
}

const char *type_name(Type type)
{
    return type == TYPE_FLOAT ? "float" : "double";
}

int type_bytes(Type type)
{
    return type == TYPE_FLOAT ? sizeof(float) : sizeof(double);
}
