/* A checked strategy: a tree of loops that visits every point of every step once. */
#pragma once

#include "dsl/ir/stencil.h"

/* low, low + step, ... or low, low * step, ..., up to high. */
typedef struct {
    const Expr *low, *step, *high;
    bool geometric;
} ValueRange;

typedef struct {
    const char *name;
    Location where;
    GPtrArray *ranges; /* empty if the compiler is to pick the values */
} Tunable;

typedef enum {
    LOOP_TIME,
    LOOP_TILES,  /* subdomains or planes */
    LOOP_POINTS, /* only before lowering */
    LOOP_BRANCH,
    LOOP_STAGES, /* only after lowering */
    LOOP_APPLY,
} LoopKind;

typedef struct Loop {
    LoopKind kind;
    Location where;
    const char *name;
    int id;
    const Expr *step;           /* of a time loop */
    const Expr *size[MAX_AXES]; /* of a tile; NULL for the whole of the enclosing one */
    int order[MAX_AXES];        /* axes, outermost first */
    bool reverse[MAX_AXES];
    bool parallel;
    const Expr *threads, *chunk; /* NULL if not given */
    const Expr *condition;       /* of a branch */
    struct Loop *body, *otherwise;

    /* Set by lowering. */
    bool skewed;             /* it is outside the loop over stages, so its tiles lean back */
    bool by_block[MAX_AXES]; /* the size counts register blocks, not points */
} Loop;

/* An OP_VARIABLE's index is VARIABLE(loop id, what). Loop 0 is the whole run, and its time is the step count. */
enum { VARIABLE_TIME, VARIABLE_MIN, VARIABLE_MAX = VARIABLE_MIN + MAX_AXES, VARIABLE_KINDS = VARIABLE_MAX + MAX_AXES };
#define VARIABLE(id, what) ((id)*VARIABLE_KINDS + (what))

typedef struct {
    const char *name;
    Location text;
    GPtrArray *tunables;
    GPtrArray *constraints; /* conditions on tunables and sizes */
    GPtrArray *names;       /* of the loops' variables, by id */
    Loop *root;
} Strategy;
