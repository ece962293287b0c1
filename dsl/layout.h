/* Layout files: which grids share an array of structs, for each kind of target. */
#pragma once

#include "dsl/ir/stencil.h"

/* How much of one field comes before the next field's turn. */
typedef enum { BY_CELL, BY_VECTOR, BY_ROW, INTERLEAVINGS } Interleaving;

typedef struct {
    const char *name;
    Interleaving by;
    GPtrArray *grids; /* of Argument; each element of an array of grids is a member */
} Structure;

typedef struct {
    GPtrArray *structures; /* each has two members or more */
    const char *text;      /* of the whole file */
} Layout;

/* Checks a whole file, and returns its part for a GPU or a CPU; NULL after an error. */
const Layout *read_layout(Diagnostics *diag, const Source *source, const Stencil *stencil, bool gpu);
/* A layout of these structures, with the text of a file that gives it. */
const Layout *layout_new(Arena *arena, GPtrArray *structures, bool gpu);
/* Whether two grids have the same type and extents. */
bool can_interleave(const Argument *a, const Argument *b, int axes);

/* The structure that holds a grid, or NULL. The layout may be NULL. */
const Structure *structure_of(const Layout *layout, const Argument *grid);
/* The members that come before a grid's first; with NULL, all of them. */
int members_before(const Structure *structure, const Argument *grid);
/* The cells of one member that lie together, or 0 for a whole row. */
int structure_run(const Structure *structure);
/* "vx vy by row; ...", or "separate arrays". */
const char *describe_layout(Arena *arena, const Layout *layout);
