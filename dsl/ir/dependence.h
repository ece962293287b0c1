/* Which cells the stages touch, and the order that this forces on their points. */
#pragma once

#include "dsl/ir/stencil.h"

typedef struct {
    int stage;
    const Piece *piece;
    const Expr *load; /* names the cell, for a write too */
    bool write;
    Region cells; /* all that the piece's points reach */
    Location where;
} Access;

/* `second`, `steps` steps later and at a point `distance` away, touches the cell that `first` did. */
typedef struct {
    const Access *first, *second;
    int steps;
    int distance[MAX_AXES];
    bool far[MAX_AXES]; /* the distance is not a constant */
} Dependence;

/* The cells that a field is read at, relative to the point. */
typedef struct {
    int low[MAX_AXES], high[MAX_AXES];
} Reach;

/* The accesses of a list of stages, in order. */
GPtrArray *find_accesses(const Stencil *stencil, const GPtrArray *stages);
/* How long the domain must be along each axis for no step to see what a field's new level held before; 0 if one may. */
int fresh_from(const Stencil *stencil, const GPtrArray *stages, const GPtrArray *accesses, int field);
/* How long the domain must be along each axis for a field's new level to be written over its oldest, which saves a
 * buffer and a stream; 0 if it never can be. */
int overwrites_from(const Stencil *stencil, const GPtrArray *stages, const GPtrArray *accesses, int index);
/* The distinct dependences between different stages or steps, with or without such overwriting. */
GPtrArray *find_dependences(const Stencil *stencil, const GPtrArray *stages, const GPtrArray *accesses);
/* Widens a reach to include a cell. */
void reach_include(Reach *reach, const Cell *cell);
/* Adds notes that point at both accesses of a dependence. */
void note_dependence(Diagnostics *diag, const Dependence *dependence);
