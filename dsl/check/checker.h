/* The checker's own state. A function that returns an expression returns NULL after it has reported an error. */
#pragma once

#include "dsl/check/check.h"
#include "dsl/ir/dependence.h"

/* Where an expression stands, which decides what its names may mean. */
typedef enum { IN_SIZE, IN_DEFAULT, IN_TEST, IN_STEP, IN_INITIAL, IN_STRATEGY } Context;

typedef enum { SYMBOL_VALUE, SYMBOL_LOCAL, SYMBOL_VECTOR, SYMBOL_GRID, SYMBOL_RESULT, SYMBOL_TILE } SymbolKind;

typedef struct Symbol {
    SymbolKind kind;
    const char *name;
    Location where;
    Shape shape;
    Type type;
    const Expr **values; /* for each element; NULL where a local has none yet */
    int *stages;         /* for each element of a local, how many stages had ended when it was set */
    Argument *argument;
    int loop;    /* the loop that a tile belongs to, or that a strategy's local is declared in */
    guint place; /* in the list of those in scope */
    bool broken; /* its declaration had an error, so its uses report none */
    struct Symbol *shadowed;
} Symbol;

/* A read that the source spells out, and how many stages had ended by then. */
typedef struct {
    const Expr *load;
    Location where;
    int stage;
} Read;

typedef struct Checker {
    Diagnostics *diag;
    Arena *arena;
    Pool *pool;
    Stencil *stencil;
    Context context;

    GHashTable *symbols;
    GPtrArray *declared;  /* the symbols in scope, innermost last */
    guint scope;          /* where the innermost scope starts in that list */
    GPtrArray *functions; /* the user's */
    bool past_limit;

    GPtrArray *stages; /* the list being built */
    Stage *stage;      /* the open one, or NULL */
    GPtrArray *reads;
    Reach reach[MAX_ARGUMENTS]; /* by grid */

    /* A strategy's expressions may be vectors. They are lowered once for each component. */
    int component, width;
    const Expr *(*property)(struct Checker *, const Node *);
} Checker;

#define FAIL(checker, node, ...) (report_error((checker)->diag, (node)->where, __VA_ARGS__), NULL)

/* scope.c */
void checker_init(Checker *checker, Diagnostics *diag, Stencil *stencil);
guint scope_open(Checker *checker);
void scope_close(Checker *checker, guint outer);
/* A new symbol, with no values yet. A name that the scope already has is reported. */
Symbol *declare(Checker *checker, SymbolKind kind, const char *name, Location where, const Shape *shape);
Symbol *declare_value(Checker *checker, const char *name, Location where, const Expr *value);
Symbol *lookup(const Checker *checker, const char *name);
/* The axis that a name stands for, or -1. */
int axis_named(const Checker *checker, const char *name);
/* Reports a name that means nothing, with the nearest that does. */
void report_unknown(Checker *checker, const Node *node);

/* expression.c */
/* Counts terms against the file's limit. Once a limit has been passed and reported, it fails in silence. */
bool spend_terms(Checker *checker, const Node *node, int terms);
const Expr *lower(Checker *checker, const Node *node);
/* The conjunction of a list of conditions, which may be NULL. */
const Expr *lower_conditions(Checker *checker, const Node *list);
/* An expression that must be a constant, rounded down. */
bool lower_integer(Checker *checker, const Node *node, const char *what, int *value);
/* The value that an assignment with `=`, `+=` and so on gives to a target whose value is `old`. */
const Expr *lower_update(Checker *checker, const Node *assignment, const Expr *old);
/* The value of an element of a param, local or vector. */
const Expr *symbol_value(Checker *checker, const Symbol *symbol, int element, const Node *use);

/* call.c */
const Expr *lower_call(Checker *checker, const Node *node);
const Expr *lower_set(Checker *checker, const Node *node);

/* access.c */
/* The element that a list of subscripts names, or -1. */
int lower_element(Checker *checker, const Symbol *array, const Node *access, const Node *subscripts);
/* The cell that an access to a grid names. */
bool lower_cell(Checker *checker, const Symbol *grid, const Node *access, Cell *cell);
/* The value of a cell to the open stage. */
const Expr *read_cell(Checker *checker, Cell cell, Location where);
const Expr *lower_access(Checker *checker, const Node *node);

/* declarations.c */
Type lower_type(const Node *node);
bool lower_shape(Checker *checker, const Node *dimensions, Shape *shape);
/* Fills `values` from an expression, or from nested braces of the given shape. */
bool lower_initialiser(Checker *checker, const Node *node, const Shape *shape, Type type, const Expr **values);
bool lower_box(Checker *checker, const Node *tuple, Region *region);
void declare_arguments(Checker *checker, const Node *list);
void lower_defaults(Checker *checker, const Node *list);
/* A size, which is declared if it is new. */
const Expr *size_named(Checker *checker, const char *name, Location where);

/* statements.c */
void lower_stages(Checker *checker, const Node *statements, StageKind kind);

/* levels.c */
/* Numbers the buffers, infers extents, and makes new levels keep the cells that nothing assigns. Reads of a
 * level that nothing has written are reported only if the step is `whole`, with no statement left out. */
void settle_levels(Checker *checker, bool whole);
/* Points `initial` at levels that exist, and fills the levels that it does not set. */
void settle_initial(Checker *checker);

/* rules.c */
/* Takes the cells that a boundary rule names away from the operation and from later rules. */
void apply_precedence(Checker *checker);

/* races.c and bounds.c */
void check_races(Checker *checker, const GPtrArray *stages, const GPtrArray *accesses);
void check_bounds(Checker *checker, const GPtrArray *stages, const GPtrArray *accesses);
/* Refuses the calls for which a condition holds. */
void require_not(Checker *checker, const Expr *violated, Location where, const char *message);
