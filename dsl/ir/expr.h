/* Expressions, as a hash-consed DAG: equal expressions are one pointer, so common subexpressions are shared by
 * construction. The constructors apply the language's typing rules and work out what is constant. */
#pragma once

#include "dsl/ir/functions.h"
#include "dsl/limits.h"

/* In order of promotion. An exact value has no precision of its own: it is worked out in double. */
typedef enum { TYPE_EXACT, TYPE_FLOAT, TYPE_DOUBLE } Type;

/* How often a value changes, which is how far it can be hoisted. */
typedef enum { RATE_CONSTANT, RATE_CALL, RATE_STEP, RATE_ROW, RATE_POINT } Rate;

typedef enum {
    OP_CONSTANT,
    OP_SIZE,       /* `index` counts the stencil's sizes */
    OP_PARAM,      /* ... its params, an array's elements one by one */
    OP_RESULT,     /* ... its results */
    OP_TUNABLE,    /* ... the strategy's parameters */
    OP_VARIABLE,   /* a strategy's loop variable or property */
    OP_STEP,       /* t */
    OP_COORDINATE, /* `index` is the axis */
    OP_LOAD,
    OP_WRITTEN, /* only while checking: the value that the stage has just stored in `cell` */
    OP_CAST,
    OP_NEGATE,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_FMA, /* a * b + c, rounded once */
    OP_CALL,
    OP_SELECT, /* condition, then, else */
    /* The rest are conditions. They are operands only of each other, of casts and of a select. */
    OP_LESS,
    OP_LESS_EQUAL,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_AND,
    OP_OR,
    OP_NOT,
} Op;

typedef struct Expr Expr;

/* A cell of a grid, seen from the point being computed. */
typedef struct {
    int field, level;
    int offset[MAX_AXES];
    const Expr *fixed[MAX_AXES]; /* if not NULL, the coordinate itself, wherever the point is */
} Cell;

struct Expr {
    Op op;
    Type type;
    int arity, index;
    double value;
    const Function *function;
    const Expr *arg[MAX_OPERANDS];
    Cell cell;
    /* What follows is derived from the above. */
    int id; /* rises in order of creation, so an operand's is lower */
    Rate rate;
    bool condition; /* true or false, not a number */
    bool whole;     /* always a whole number */
};

typedef struct {
    Arena *arena;
    GHashTable *nodes;
} Pool;

Pool *pool_new(Arena *arena);

/* An exact constant. */
const Expr *expr_number(Pool *pool, double value);
/* A constant rounded to `type`. */
const Expr *expr_constant(Pool *pool, Type type, double value);
/* An expression with no operands, other than a constant or a load. */
const Expr *expr_leaf(Pool *pool, Op op, Type type, int index);
const Expr *expr_load(Pool *pool, Type type, const Cell *cell);
const Expr *expr_written(Pool *pool, const Cell *cell, const Expr *value);
const Expr *expr_cast(Pool *pool, Type type, const Expr *operand);
const Expr *expr_unary(Pool *pool, Op op, const Expr *operand);
const Expr *expr_binary(Pool *pool, Op op, const Expr *left, const Expr *right);
const Expr *expr_ternary(Pool *pool, Op op, const Expr *first, const Expr *second, const Expr *third);
const Expr *expr_call(Pool *pool, const Function *function, const Expr *const *operands);
/* A call of a built-in function of one or two operands. */
const Expr *expr_builtin(Pool *pool, const char *name, const Expr *first, const Expr *second);
/* The same operation on other operands. */
const Expr *expr_rebuild(Pool *pool, const Expr *expr, const Expr *const *operands);
/* A condition as the number 0 or 1; a number as it is. */
const Expr *expr_as_number(Pool *pool, const Expr *expr);
/* A number as the condition that it is not 0; a condition as it is. */
const Expr *expr_as_condition(Pool *pool, const Expr *expr);
/* The value rounded down, as an exact number. */
const Expr *expr_floor(Pool *pool, const Expr *expr);

/* Whether this is the given constant. */
bool expr_is(const Expr *expr, double value);
/* Whether this calls the built-in function of that name. */
bool expr_calls(const Expr *expr, const char *name);
/* The value of one operation, other than a leaf, given those of its operands. */
double expr_apply(const Expr *expr, const double *operands);
/* Whether a cell is the point itself. */
bool cell_is_point(const Cell *cell);
/* "float" or "double". */
const char *type_name(Type type);
/* The size of that C type. */
int type_bytes(Type type);
