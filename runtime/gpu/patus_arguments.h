/* Part of the patus runtime: what the host tells a GPU kernel, beside its buffers. Both sides compile this text. */
#ifndef PATUS_ARGUMENTS_H
#define PATUS_ARGUMENTS_H

/* A reduction has a total for each block, so it has no more blocks than this. */
#define PATUS_REDUCING_BLOCKS 1024

/* The most threads in a sweep's block, which leaves each 128 registers. */
#define PATUS_SWEEP_THREADS 512

/* A kernel counts coordinates from `low`. */
typedef struct {
    long low[PATUS_AXES];
    long origin[PATUS_GRIDS]; /* the index that the cell at `low` has, or would have, if its row had no other members */
    long first[PATUS_GRIDS];  /* its place in that row */
    long pitch[PATUS_GRIDS][PATUS_AXES];
    double step, doubles[PATUS_INVARIANTS];
    float floats[PATUS_INVARIANTS];
} patus_frame;

/* A box, cut into a tile for each block. */
typedef struct {
    long length[PATUS_AXES];
    unsigned tile[PATUS_AXES], count[PATUS_AXES], tiles;
} patus_tiling;

typedef struct {
    patus_tiling tiling;
    patus_frame frame;
} patus_sweep_arguments;

/* A box of cells that are `words` ints long, to copy or compare. */
typedef struct {
    patus_tiling tiling;
    long start[2], first[2]; /* for the source and the target: the index of an int, and its cell's place in the row */
    long pitch[2][PATUS_AXES];
    int words, copy, run[2], members[2];
} patus_match_arguments;

/* A time tile has three axes whatever the stencil's rank: x, the rows of a plane, and the axis that it streams along.
 */
typedef struct {
    int low[3], end[3];
} patus_bounds;

typedef struct {
    patus_frame frame;
    patus_bounds boxes[PATUS_BOXES], extents[PATUS_GRIDS];
    int length[3];                /* of the box that is stored, from the frame's `low` */
    int start, size[3], count[3]; /* where along x the first tile starts, and the part of each that is stored */
    int before[3], after;         /* the margin that a tile computes round that part, and along the stream after it */
    int warm_up, drain;           /* the fronts before the first plane that is stored, and after the last */
    int steps, padding;           /* `padding` doubles of shared memory come before the first plane */
} patus_pass_arguments;

#endif
