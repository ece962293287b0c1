/* A strategy on a GPU: which of its loops are the blocks, and which the threads. */
#pragma once

#include "codegen/gpu/stream.h"

enum { MOST_DEPTH = 64 };

struct Mapping {
    const Loop *blocks, *threads; /* the first may be NULL */
    const Expr *depth;            /* of a time tile, or NULL */
    const Expr *tile[MAX_AXES];
    const Expr *cells[3]; /* NULL along an axis where the register block gives them */
    const Stream *stream; /* of a time tile */
};

/* Sets a kernel's nest and mapping, or reports why a GPU cannot run the strategy. With `remark`, a stencil's reason
 * against time tiles also goes to the kernel's remarks. */
bool map_strategy(Kernel *kernel, bool remark, Diagnostics *diag);
/* What a config comes to, as a call will work it out. */
patus_shape mapped_shape(const Kernel *kernel, const long *sizes, const int *config);
