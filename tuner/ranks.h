/* A problem's domain cut into shares, just as the kernel's runtime will cut it, and the tuning values that say how. */
#pragma once

#include "codegen/mpi/distribution.h"
#include "tuner/kernel_space.h"

/* The box of a region at these sizes. */
patus_box region_box(const Stencil *stencil, const Region *region, const long *sizes);

/* Makes a problem of some ranks ready for the rest. */
void prepare_ranks(Problem *problem);
/* The cuts under a config, which live in the kernel's arena. If there are none, returns NULL and gives the reason. */
const patus_cuts *cuts_for(const Problem *problem, const int *config, const char **reason);
/* Writes into a config what its cuts chose for the values that it left at 0. */
void spell_out_cuts(const Kernel *kernel, const patus_cuts *cuts, int *config);
/* Adds the parameter at a config's `index` to a space, starting at the kernel's value. */
void add_rank_parameter(Space *space, const Problem *problem, int index);
