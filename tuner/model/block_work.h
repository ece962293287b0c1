/* What a step asks of a core and of its first cache, in a given register block. Summed over the stages. */
#pragma once

#include "codegen/kernel.h"

typedef struct {
    double cycles;           /* for a vector whose cells are in the first cache */
    double rows;             /* bytes for each point, if a block finds none of its rows there */
    double new_rows;         /* the same, if it finds those of the block before it along y */
    double held_rows;        /* the bytes for each point along x that this takes, in the widest stage */
    double touched;          /* bytes for each point, if each stage loads each of its buffers once */
    double spread[MAX_AXES]; /* how many cells more than one those buffers are read over, on average */
} BlockWork;

/* With `in_place`, new levels replace the oldest where they may. */
BlockWork block_work(const Kernel *kernel, const Block *block, bool in_place);
