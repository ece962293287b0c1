/* The most cells that one tile touches over all its steps: what must stay in cache until the next tile of its column.
 *
 * Each plane of the slowest axis counts with the box around all that is touched in it, so this is an upper bound. */
#ifndef FOOTPRINT_H
#define FOOTPRINT_H

#include <glib.h>

enum { SLOWEST = PATUS_AXES - 1 };

typedef struct {
    long halo, block_planes;
    GArray *sweeps; /* of the tile so far */
    double most_cells;
} Footprint;

typedef struct {
    long step;
    patus_box box; /* with the halo */
} Sweep;

static double cells_in_plane(const GArray *sweeps, long plane)
{
    patus_box touched = {0};
    for (guint i = 0; i < sweeps->len; i++) {
        const patus_box *box = &g_array_index(sweeps, Sweep, i).box;
        if (box->low[SLOWEST] <= plane && plane < box->end[SLOWEST])
            patus_widen(&touched, box);
    }
    return patus_volume(&touched) / (double)MAX(patus_length(&touched, SLOWEST), 1);
}

/* A tile of one step comes back only to the planes around a register block. */
static void footprint_end_tile(Footprint *footprint)
{
    GArray *sweeps = footprint->sweeps;
    patus_box hull = {0};
    bool deep = false;
    for (guint i = 0; i < sweeps->len; i++) {
        patus_widen(&hull, &g_array_index(sweeps, Sweep, i).box);
        deep |= g_array_index(sweeps, Sweep, i).step != g_array_index(sweeps, Sweep, 0).step;
    }
    if (!deep)
        hull.end[SLOWEST] = MIN(hull.end[SLOWEST], hull.low[SLOWEST] + 2 * footprint->halo + footprint->block_planes);
    double cells = 0;
    for (long plane = hull.low[SLOWEST]; plane < hull.end[SLOWEST] && patus_volume(&hull) > footprint->most_cells;
         plane++)
        cells += cells_in_plane(sweeps, plane);
    footprint->most_cells = MAX(footprint->most_cells, cells);
    g_array_set_size(sweeps, 0);
}

/* A new tile has begun when a step comes again, in other planes or as the only step. */
static void footprint_add(Footprint *footprint, long step, const patus_box *box)
{
    Sweep sweep = {step, *box};
    for (int axis = 0; axis < PATUS_AXES; axis++) {
        sweep.box.low[axis] -= footprint->halo;
        sweep.box.end[axis] += footprint->halo;
    }
    for (guint i = 0; i < footprint->sweeps->len; i++) {
        const Sweep *earlier = &g_array_index(footprint->sweeps, Sweep, i);
        const bool moved =
            earlier->box.low[SLOWEST] != sweep.box.low[SLOWEST] || earlier->box.end[SLOWEST] != sweep.box.end[SLOWEST];
        if (earlier->step == step && (moved || footprint->sweeps->len == 1))
            footprint_end_tile(footprint);
    }
    g_array_append_val(footprint->sweeps, sweep);
}

#endif
