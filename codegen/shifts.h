/* Lane shifts: how a loop along x gets its neighbours out of aligned vectors.
 *
 * A column value reads cells at one offset along x only. It is the same value that another point has at offset 0, so it
 * can be worked out once for each aligned vector, and shifted to wherever it is needed. A load is the simplest kind. */
#pragma once

#include "codegen/kernel.h"

/* Its operands are two aligned vectors, and the lane of the first at which the result starts. */
extern const Function lane_shift;

/* A vector that stays in a register: one pass's `next` is the following pass's `value`. */
typedef struct {
    const Expr *value, *next;
    int offset;
} Carry;

typedef struct {
    const GPtrArray *effects; /* with calls of lane_shift in them */
    GPtrArray *carries;       /* by rising offset, which is the order to assign them in */
    bool overreads;           /* it loads up to a vector beyond the cells that it needs */
    double cost;              /* of a pass, in operations */
} Shifts;

/* The cheapest way to compute the effects of a block, which is `step` points long. */
Shifts plan_shifts(const Kernel *kernel, const GPtrArray *effects, int step);

/* The column values among some nodes, given operands first. The caller frees the map. */
GHashTable *find_columns(const Kernel *kernel, const GPtrArray *nodes, Type lane_type);
/* Whether a node is in such a map, and its offset along x. */
bool column_offset(GHashTable *columns, const Expr *node, int *offset);
