/* Part of the patus runtime: how a row is divided among vectors of any width. */
#ifndef PATUS_BODY_H
#define PATUS_BODY_H

#include "patus_kernel.h"

#include <stdint.h>

#define PATUS_INLINE static inline __attribute__((always_inline, unused))

/* The part of a row that whole register blocks cover. The rest takes masked vectors. */
typedef struct {
    long low, end;
} patus_body;

/* Starts the body where `row` is aligned, unless the row is too short to gain. It stays within `safe`. */
PATUS_INLINE patus_body patus_split_row(const void *row, long element_bytes, long vector_bytes, patus_body all,
                                        patus_body safe, long block)
{
    long lanes = patus_greater(vector_bytes / element_bytes, 1), low = patus_greater(all.low, safe.low);
    if (all.end - all.low >= 6 * lanes)
        low += -((long)((uintptr_t)row / (uintptr_t)element_bytes) + low) & (lanes - 1);
    long blocks = patus_greater(patus_lesser(all.end, safe.end) - low, 0) / block;
    return blocks ? (patus_body){low, low + blocks * block} : (patus_body){all.end, all.end};
}

/* Lane shifts load up to a vector beyond the cells that they need. That stays within the array, except at the start of
 * a piece's first row and at the end of its last. */
PATUS_INLINE patus_body patus_safe_body(const patus_box *piece, bool first_row, bool last_row, long lanes)
{
    return (patus_body){piece->low[0] + (first_row ? lanes : 0), piece->end[0] - (last_row ? lanes : 0)};
}

#endif
