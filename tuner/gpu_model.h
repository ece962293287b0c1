/* A rough price for a config on a GPU, from the plan of its time tile. Its constants are those of an A100 or H100. */
#pragma once

#include "codegen/gpu/mapping.h"
#include "tuner/kernel_space.h"

typedef struct {
    double steps;        /* in a pass, on average; 0 if the run is all sweeps */
    double threads;      /* in a block */
    double shared_bytes; /* of a block */
    double registers;    /* of a thread; an estimate */
    double bytes;        /* that the kernels load and store for each update, margins included */
    double least_bytes;  /* the same for one step at a time, if each buffer moves once */
    double cycles;       /* of one multiprocessor for each update; only the order of two costs means much */
} GpuCost;

GpuCost gpu_cost(const Problem *problem, const int *config);
/* Whether the device can run a config, and it is not sure to spill many registers. */
bool gpu_allows(const Problem *problem, const int *config);
