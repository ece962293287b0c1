/* A kernel's tuning parameters as a search space, and the cache model that picks its start. */
#pragma once

#include "codegen/kernel.h"
#include "tuner/machine.h"
#include "tuner/search/space.h"

/* What a block may have on a GPU; all zero until the device has been asked. */
typedef struct {
    long shared_bytes, threads, multiprocessors;
    char name[128];
} Gpu;

typedef struct Sharing Sharing;

/* A kernel with what it is to be run on. */
typedef struct {
    const Kernel *kernel;
    const Machine *machine;
    const long *sizes;
    long steps;
    int threads;
    bool pinned[MAX_CONFIG]; /* these keep their values from the kernel's config */
    int siblings;            /* further hardware threads of each core that a search may put to use */
    Gpu gpu;
    int ranks;                  /* 0 without MPI, or if their number is not known */
    int process_grid[MAX_AXES]; /* the default one; all 0 without ranks */
    Sharing *sharing;           /* see tuner/ranks.h */
} Problem;

/* The space of a problem, which must outlive it. It starts at the cache model's choice. Returns NULL after reporting
 * that the strategy's constraints leave nothing. */
Space *problem_space(const Problem *problem, Diagnostics *diag);
/* The threads of a point of the space, whose last parameter is `siblings` if the problem has any. */
int config_threads(const Problem *problem, const int *config);
/* The points of the domain, or of a rank's share, along an axis; at least 1. */
double problem_length(const Problem *problem, int axis);
/* Sizes that stand for a large run, for when the real ones are not known. */
long *typical_sizes(const Stencil *stencil);
/* The model's choices for a series of smaller cubes, as SmallerDefault. The sizes that are `known` stay as they are. */
GPtrArray *smaller_defaults(const Problem *problem, const bool *known);
