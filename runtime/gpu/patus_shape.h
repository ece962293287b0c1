/* Part of the patus runtime: the shape of a GPU's blocks, and what follows from it. The tuner shares this text. */
#ifndef PATUS_SHAPE_H
#define PATUS_SHAPE_H

#include "patus_box.h"

enum { PATUS_MOST_THREADS = 1024, PATUS_MOST_CELLS = 32 };

/* What a strategy and a config come to. */
typedef struct {
    long depth;                /* the steps of a time tile, or 0 if each piece of each step is a sweep */
    long tile[PATUS_MAX_AXES]; /* a block's points; but for the stream's axis, a time tile's margins are among them */
    long cells[3];             /* a thread's points */
} patus_shape;

/* What a stencil asks of a time tile. Along each axis, [0] is the low side and [1] the high one. */
typedef struct {
    int least_length;               /* of a domain that can have time tiles; 0 if none can */
    int margin[3][2], growth[3][2]; /* the margin of one step, and what each further step adds */
    int reach[2];                   /* of a read from shared memory, along x and y */
    int shared_bytes;               /* for each cell and step */
    int lean, lag, lead; /* planes: from a step to the next; from the front to the first step's store, and to a load */
    bool sees_new_level; /* a step reads a level that it also writes */
} patus_overlap;

static inline long patus_threads_along(const patus_shape *shape, int axis)
{
    return patus_divide_up(shape->tile[axis], shape->cells[axis]);
}

static inline long patus_margin(const patus_overlap *overlap, const patus_shape *shape, int axis, int side, long steps)
{
    long margin = overlap->margin[axis][side] + (steps - 1) * overlap->growth[axis][side];
    return axis ? margin : patus_round_up(margin, shape->cells[0]); /* so that a thread's cells stay aligned */
}

/* How long the part of a time tile is that it stores; 0 or less if the margins leave nothing. */
static inline long patus_stored_length(const patus_overlap *overlap, const patus_shape *shape, int axes, int axis,
                                       long steps)
{
    if (axis == axes - 1)
        return shape->tile[axis];
    return patus_threads_along(shape, axis) * shape->cells[axis] - patus_margin(overlap, shape, axis, 0, steps) -
           patus_margin(overlap, shape, axis, 1, steps);
}

/* The steps that a pass can take, up to the shape's depth. */
static inline long patus_deepest(const patus_overlap *overlap, const patus_shape *shape, int axes)
{
    long steps = shape->depth;
    for (int axis = 0; axis < axes - 1; axis++)
        while (steps > 0 && patus_stored_length(overlap, shape, axes, axis, steps) <= 0)
            steps--;
    return steps;
}

/* The doubles at each end of shared memory, where the reads of the outermost threads land. */
static inline long patus_padding(const patus_overlap *overlap, const patus_shape *shape)
{
    return patus_divide_up(overlap->reach[1], shape->cells[1]) * patus_threads_along(shape, 0) + overlap->reach[0] + 1;
}

static inline double patus_block_threads(const patus_shape *shape, int axes)
{
    double threads = 1;
    for (int axis = 0; axis < 3 && axis < axes - (shape->depth > 0); axis++)
        threads *= (double)patus_threads_along(shape, axis);
    return threads;
}

static inline double patus_shared_bytes(const patus_overlap *overlap, const patus_shape *shape, int axes)
{
    double cells = patus_block_threads(shape, axes) * (double)(shape->cells[0] * shape->cells[1]);
    return (double)shape->depth * cells * overlap->shared_bytes + 16.0 * (double)patus_padding(overlap, shape);
}

#endif
