/* The body of a loop along x: one register block, as vector code. */
#pragma once

#include "codegen/emit/emitter.h"

typedef struct {
    Emitter *emitter;
    Writer *out;
    Scalars *scalars; /* holds whatever does not change along x */
    const GPtrArray *effects;
    Type lane_type; /* if it is float, each double takes two vectors */
    int step;       /* points from one pass through the body to the next */
    bool masked;    /* only the first `n` points exist */
    bool tunable;   /* it heeds the variables `streaming` and `prefetch` */

    GHashTable *names;
    GHashTable *streamed; /* effects that may store past the caches */
    GHashTable *shifted;  /* loads that are made from two aligned vectors */
    GPtrArray *carried;   /* aligned vectors that the pass before has loaded, as loads */
    int count;
} Body;

/* The narrowest type that a piece has at every point. */
Type lane_type_of(const GPtrArray *effects);
/* The points in a vector of a type. */
int lanes_of(const Emitter *emitter, Type type);
/* The name of the pointer to a cell's buffer, at the start of the current row. */
const char *row_pointer(const Emitter *emitter, const Cell *cell);
/* The name of a grid's pitch along an axis. */
const char *pitch_name(const Emitter *emitter, const Argument *grid, int axis);
/* The address of a cell. */
const char *cell_address(Scalars *scalars, const Cell *cell);

/* Decides which loads become lane shifts. Returns whether any do, and so load beyond the cells that they need. */
bool body_plan_shifts(Body *body);
/* Writes what must come before the first pass. */
void body_emit_prologue(Body *body);
/* Writes one pass: all loads, then all stores. */
void body_emit(Body *body);
