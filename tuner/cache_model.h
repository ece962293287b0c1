/* A rough price for a config, from the loop nest, the stencil's footprint and the machine's caches. It picks the
 * default when nobody tunes, and the tuner's first trial. It knows no strategy by name. */
#pragma once

#include "tuner/model/tiling.h"

typedef struct CacheModel CacheModel;

/* The model lives in the kernel's arena. */
CacheModel *cache_model_new(const Problem *problem);
/* About the cycles that a vector of points takes in one step; only the order of two costs means much. */
double cache_model_cost(const CacheModel *model, const int *config);

/* The bytes that a point's update moves to and from memory, if each buffer passes through the cache once. */
double bytes_per_point(const Stencil *stencil, const Form *form, bool in_place);
