/* Part of the patus runtime: device code for sweeps, which take one piece of one step. */
#ifndef PATUS_SWEEP_H
#define PATUS_SWEEP_H

#include "patus_arguments.h"
#include "patus_dialect.h"
#include "patus_scalar.h"

/* The points of a tile that one thread takes. Neighbouring threads take neighbouring points. */
typedef struct {
    long first[PATUS_AXES], end[PATUS_AXES];
    unsigned stride[PATUS_AXES];
} patus_part;

PATUS_DEVICE void patus_find_part(patus_part *part, const patus_tiling *tiling, unsigned tile)
{
    const unsigned thread[] = {PATUS_THREAD(0, x), PATUS_THREAD(1, y), PATUS_THREAD(2, z), 0};
    const unsigned threads[] = {PATUS_THREADS_ALONG(0, x), PATUS_THREADS_ALONG(1, y), PATUS_THREADS_ALONG(2, z), 1};
    PATUS_EACH (axis, PATUS_AXES) {
        const unsigned rest = axis == PATUS_AXES - 1 ? 0 : tile / tiling->count[axis];
        const long low = (long)(tile - rest * tiling->count[axis]) * tiling->tile[axis], end = low + tiling->tile[axis];
        part->first[axis] = low + thread[axis < 3 ? axis : 3];
        part->end[axis] = end < tiling->length[axis] ? end : tiling->length[axis];
        part->stride[axis] = threads[axis < 3 ? axis : 3];
        tile = rest;
    }
}

#define PATUS_EACH_TILE(tiling) for (unsigned tile = PATUS_BLOCK; tile < (tiling).tiles; tile += PATUS_BLOCKS)
// NOLINTNEXTLINE(*-parentheses)
#define PATUS_ALONG(axis, name) \
    PATUS_UNROLLED_BY(1) for (long name = part.first[axis]; name < part.end[axis]; name += part.stride[axis])

/* Adds the totals of a block's threads to the block's own place in `totals`. */
PATUS_DEVICE void patus_hand_in(patus_reducer reducer, patus_total total, PATUS_SHARED double *shared,
                                PATUS_GLOBAL patus_total *totals)
{
    PATUS_SHARED patus_total *parts = (PATUS_SHARED patus_total *)shared;
    const unsigned across = PATUS_THREADS_ALONG(0, x), rows = PATUS_THREADS_ALONG(1, y);
    const unsigned thread = (PATUS_THREAD(2, z) * rows + PATUS_THREAD(1, y)) * across + PATUS_THREAD(0, x);
    for (unsigned left = across * rows * PATUS_THREADS_ALONG(2, z); left > 1; left = (left + 1) / 2) {
        if (thread >= (left + 1) / 2 && thread < left)
            parts[thread - (left + 1) / 2] = total;
        PATUS_BARRIER;
        if (thread < left / 2)
            patus_reduce(reducer, &total, parts[thread]);
        PATUS_BARRIER;
    }
    if (thread == 0) {
        patus_reduce(reducer, &total, totals[PATUS_BLOCK]);
        totals[PATUS_BLOCK] = total;
    }
}

/* Copies a box, or sets `differs` if it is not equal to another. */
PATUS_KERNEL(PATUS_SWEEP_THREADS)
patus_match(PATUS_ARGUMENTS patus_match_arguments a, PATUS_GLOBAL int *differs, PATUS_GLOBAL const int *from,
            PATUS_GLOBAL int *to PATUS_SHARED_PARAMETER)
{
    PATUS_EACH_TILE (a.tiling) {
        patus_part part;
        patus_find_part(&part, &a.tiling, tile);
        patus_part rest = part;
        bool more = true;
        PATUS_EACH (axis, PATUS_AXES)
            more &= part.first[axis] < part.end[axis];
        while (more) {
            long cell[2];
            PATUS_EACH (side, 2) {
                cell[side] = PATUS_SKIPPED(a.first[side] + rest.first[0], a.run[side], a.members[side]);
                PATUS_EACH (axis, PATUS_AXES)
                    cell[side] += rest.first[axis] * a.pitch[side][axis];
            }
            const long source = a.start[0] + cell[0] * a.words, target = a.start[1] + cell[1] * a.words;
            for (int word = 0; word < a.words; word++)
                if (a.copy)
                    to[target + word] = from[source + word];
                else if (to[target + word] != from[source + word])
                    *differs = 1;
            more = false;
            PATUS_EACH (axis, PATUS_AXES)
                if (!more && !(more = (rest.first[axis] += part.stride[axis]) < part.end[axis]))
                    rest.first[axis] = part.first[axis];
        }
    }
}

#endif
