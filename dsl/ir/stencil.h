/* A checked stencil: its arguments, and a time step as an ordered list of stages. */
#pragma once

#include "dsl/diagnostics.h"
#include "dsl/ir/walk.h"

#define AXIS_NAMES "xyzuvw"
#define ENDLESS_STEPS 2147483647.0

/* A box with inclusive bounds, which are whole numbers that do not change during a call. */
typedef struct {
    const Expr *low[MAX_AXES], *high[MAX_AXES];
} Region;

/* The dimensions of an array; a scalar has rank 0 and one element. The last subscript runs fastest. */
typedef struct {
    int rank, count;
    int low[MAX_AXES], length[MAX_AXES];
} Shape;

typedef enum { ARGUMENT_GRID, ARGUMENT_PARAM, ARGUMENT_RESULT } ArgumentKind;
typedef enum { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX } Reducer;

typedef struct {
    ArgumentKind kind;
    const char *name;
    Location where;
    Type type;
    Shape shape;
    int index; /* among the arguments of its kind */
    int first; /* its first field, or the index of its first OP_PARAM */

    bool constant, explicit_extents; /* of a grid */
    Region extents;
    const Expr **defaults; /* of a param; NULL if it has none */
    bool assigned;         /* of a result */
    Reducer reducer;
} Argument;

/* A grid, or one element of an array of grids. */
typedef struct {
    const Argument *grid;
    int element;
    bool used, written; /* by the time step */
    bool read;          /* other than after an earlier stage has filled it, as with a flux */
    bool initialised;   /* by `initial` */
    int oldest, newest; /* its time levels */
    int first_buffer;   /* buffers are numbered field by field, oldest level first */
} Field;

/* What a stage does at a point: it stores a value in a cell, or adds it to a result. */
typedef struct {
    const Expr *cell; /* the load of what is overwritten; NULL for a reduction */
    int result;
    const Expr *value;
    Location where;
} Effect;

/* A box of a stage's points on which its conditions on coordinates are decided. */
typedef struct {
    Region region;
    GPtrArray *effects;
    const Expr *guard; /* if not NULL, the piece runs only in steps where this holds */
    int reporting;     /* if 1 or -1, only in steps whose results are wanted, or only in the others */
} Piece;

typedef enum { STAGE_OPERATION, STAGE_SOURCE, STAGE_RULE, STAGE_INITIAL } StageKind;

/* All loads of a stage see the grids as they were before it: a read after a write is the written value itself. */
typedef struct {
    StageKind kind;
    Location where;
    Region region;
    GPtrArray *effects;    /* as written, with conditions as selects */
    GPtrArray *pieces;     /* disjoint; what is compiled */
    GPtrArray *statements; /* their text */
    GHashTable *origins;   /* from a load to its Location */
    const Expr *condition; /* of a rule, as written, or NULL */
} Stage;

/* A fault that only the sizes or params of a call can show. */
typedef struct {
    const Expr *violated;
    const char *message;
    Location where;
} Requirement;

typedef struct {
    Pool *pool;
    const char *name;
    Location where, text; /* of its name, and of all of it */
    int axes;
    GPtrArray *arguments;                /* in the order declared */
    GPtrArray *grids, *params, *results; /* the same, by kind */
    GPtrArray *sizes;                    /* names */
    GPtrArray *fields;
    int param_count, buffer_count;

    Region domain;
    int least_span; /* what proofs may assume of high - low along each axis; 0 but in a copy made for one proof */
    bool periodic[MAX_AXES];
    const Expr *steps;
    const Expr *go_on; /* if not NULL, tested after every `check_every` steps */
    int check_every;

    GPtrArray *stages, *initial;
    GPtrArray *requirements;
    const Source *functions; /* the header of the user's functions, or NULL */
    bool fortran;
} Stencil;

/* The field with this index. */
Field *field_at(const Stencil *stencil, int index);
/* How many buffers a field has. */
int field_levels(const Field *field);
/* Whether a field's buffers rotate after each step. */
bool field_rotates(const Field *field);
/* The number of the buffer that holds a cell. */
int buffer_of(const Stencil *stencil, const Cell *cell);
/* The load of a field's cell at the point itself. */
const Expr *field_load(const Stencil *stencil, int field, int level);
/* Whether any element of a grid is used. */
bool grid_is_used(const Stencil *stencil, const Argument *grid);
/* The param that holds an OP_PARAM's index. */
const Argument *param_at(const Stencil *stencil, int index);
/* The argument of this name, or NULL. */
const Argument *argument_named(const Stencil *stencil, const char *name);
/* An element's subscripts with `separator` between them, or "" for a scalar. */
const char *element_text(Arena *arena, const Shape *shape, int element, const char *separator);
/* The number of the domain's points along an axis. */
const Expr *domain_length(const Stencil *stencil, int axis);

/* An empty stage. */
Stage *stage_new(Arena *arena, StageKind kind, Location where, const Region *region);
/* Where a stage's source has this load, or else the stage itself. */
Location stage_origin(const Stage *stage, const Expr *load);
/* The effect that stores in this cell, or NULL. */
Effect *effect_on(const GPtrArray *effects, const Expr *cell);
/* The values of some effects. The caller frees the list. */
GPtrArray *effect_values(const GPtrArray *effects);
/* The nodes that those values need, operands first. The caller frees the list. */
GPtrArray *effect_nodes(const GPtrArray *effects);
/* Removes the stores that write back what they read. */
void drop_idle_stores(GPtrArray *effects);
/* Copies of some effects with their values rewritten. */
GPtrArray *effects_rewrite(const GPtrArray *effects, Rewriter *rewriter);
