/* A rough price for a config, from the loop nest, the stencil's footprint and the machine's caches. It picks the
 * default when nobody tunes, and the tuner's first trial. It knows no strategy by name. */
#pragma once

#include "tuner/kernel_space.h"

typedef struct CacheModel CacheModel;

/* The model lives in the kernel's arena. */
CacheModel *cache_model_new(const Problem *problem);
/* About the cycles that a vector of points takes in one step; only the order of two costs means much. */
double cache_model_cost(const CacheModel *model, const int *config);

/* The steps in the first pass over the grids, which is the deepest. */
long config_depth(const Problem *problem, const int *config);
/* If a tunable is only a tile's size or a time loop's stride, the value from which it covers everything. Sets `strides`
 * for the latter. */
long tunable_limit(const Problem *problem, int index, bool *strides);
/* The bytes that a point's update moves to and from memory, if each buffer passes through the cache once. */
double bytes_per_point(const Stencil *stencil, const Form *form, bool in_place);
