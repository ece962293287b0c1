/* How a config cuts time and space. */
#pragma once

#include "tuner/kernel_space.h"

/* The outermost cut of a nest. */
typedef struct {
    double depth, chunk, sizes[MAX_AXES];
    double inner[MAX_AXES]; /* the sizes of the innermost cut */
    const Loop *loop;
} Tiling;

/* `lengths` are the domain's. */
Tiling find_tiling(const Problem *problem, const double *lengths, const int *config);
/* The steps in the first pass over the grids, which is the deepest. */
long config_depth(const Problem *problem, const int *config);
/* If a tunable is only a tile's size or a time loop's stride, the value from which it covers everything. Sets `strides`
 * for the latter. */
long tunable_limit(const Problem *problem, int index, bool *strides);
