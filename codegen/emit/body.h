/* The body of a loop along x: one register block, as vector code. */
#pragma once

#include "codegen/emit/emitter.h"

typedef struct {
    Emitter *emitter;
    Writer *out;
    Scalars *scalars; /* holds whatever does not change along x */
    const GPtrArray *effects;
    Type lane_type;           /* if it is float, each double takes two vectors */
    const GPtrArray *carries; /* of Carry */
    bool masked;              /* only the first `n` points exist */
    bool tunable;             /* it heeds the variables `streaming` and `prefetch` */

    GHashTable *names;
    GHashTable *streamed; /* effects that may store past the caches */
    int count;
} Body;

/* The name of the pointer to a cell's buffer, at the start of the current row. */
const char *row_pointer(const Emitter *emitter, const Cell *cell);
/* The name of a grid's pitch along an axis. */
const char *pitch_name(const Emitter *emitter, const Argument *grid, int axis);
/* The address of a cell. */
const char *cell_address(Scalars *scalars, const Cell *cell);

/* Writes what must come before the first pass. */
void body_emit_prologue(Body *body);
/* Writes one pass: all loads, then all stores. */
void body_emit(Body *body);
