/* A kernel in words, for `patus explain`. Each function returns a list of lines. */
#pragma once

#include "codegen/kernel.h"

/* A picture of the cells that a step reads, for each level of each grid. */
GPtrArray *describe_footprint(const Kernel *kernel);
/* The loop nest, with the leans of its time tiles. */
GPtrArray *describe_nest(const Kernel *kernel);
/* A dependence as "flow (1, 0, -1): u[...] -> u[...]": the steps, then the distance along each axis. */
const char *describe_dependence(const Kernel *kernel, const Dependence *dependence);
/* "flow", "anti" or "output". */
const char *dependence_kind(const Dependence *dependence);
