/* What the parts of the cache model share: the boxes that a config leads to. */
#pragma once

#include "tuner/cache_model.h"
#include "tuner/model/block_work.h"

struct CacheModel {
    const Problem *problem;
    double lengths[MAX_AXES]; /* of the domain */
    BlockWork work[MAX_BLOCKS];
};

/* A config, worked out. Sizes in bytes are for one point. */
typedef struct {
    const CacheModel *model;
    const Kernel *kernel;
    const int *options; /* by CONFIG_UNROLL and the rest */
    const Form *form;
    const Block *block;
    const BlockWork *work;
    Tiling tiling;
    bool skewed;
    bool crowded;          /* a pipeline of more than two threads */
    bool banded;           /* a pipeline of whole rows in 2D, with no axis to stream along */
    int across;            /* the axis along which a pipeline's threads lie side by side */
    int stream;            /* the slowest axis */
    double part[MAX_AXES]; /* the box that goes through all steps of a pass at once */
    double row;            /* the length of a sweep's loop along x */
    double resident;       /* bytes in all buffers */
} Schedule;

Schedule schedule_of(const CacheModel *model, const int *config);
/* The bytes of a point in all buffers. */
double resident_bytes(const Stencil *stencil, const Form *form, bool in_place);
/* The bytes of a box and the cells that it reads, with the given length along the slowest axis. */
double box_bytes(const Schedule *schedule, const double *sizes, double planes);
/* How far a box leans in a step; 0 along an axis that it does not cut. */
double lean_along(const Schedule *schedule, const double *sizes, int axis);
/* The traffic of a cache that holds the planes that a sweep of a box reads, but nothing from the sweep before. */
double sweep_traffic(const Schedule *schedule, const double *sizes);
/* idleness.c: how much longer a run takes because threads wait. */
double idleness(const Schedule *schedule);
