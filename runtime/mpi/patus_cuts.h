/* Part of the patus runtime: a domain cut into shares, and the cells that a rank holds round its own.
 *
 * A rank works in the stencil's coordinates. The cells outside the domain belong to the shares beside them. Where a
 * periodic axis is cut, it has a seam: the ranks at its ends keep images of each other's cells, a cycle further on. */
#ifndef PATUS_CUTS_H
#define PATUS_CUTS_H

#include "patus_footprint.h"

/* A place in the process grid, or its lengths. */
typedef struct {
    int at[PATUS_MAX_AXES];
} patus_place;

typedef struct {
    const patus_kernel *kernel;
    const patus_box *boxes; /* the whole domain, then each grid's whole extents */
    int grouping;
    patus_place ranks;
    long *starts[PATUS_MAX_AXES]; /* of each share, and the end of the last; NULL for even shares */
    int cut, seams;               /* a bit for each axis */
    long halo;                    /* the steps of the longest round */
    patus_trace round, simplest, initial;
    char problem[400]; /* why there are no such cuts */
} patus_cuts;

static inline long patus_place_count(const patus_place *ranks)
{
    long count = 1;
    for (int axis = 0; axis < PATUS_MAX_AXES; axis++)
        count *= ranks->at[axis];
    return count;
}

/* Places are numbered with x fastest. */
static inline patus_place patus_place_numbered(const patus_cuts *cuts, long number)
{
    patus_place place;
    for (int axis = 0; axis < PATUS_MAX_AXES; number /= cuts->ranks.at[axis++])
        place.at[axis] = (int)(number % cuts->ranks.at[axis]);
    return place;
}

static inline int patus_number_of(const patus_cuts *cuts, const patus_place *place)
{
    int number = 0;
    for (int axis = PATUS_MAX_AXES; axis-- > 0;)
        number = number * cuts->ranks.at[axis] + place->at[axis];
    return number;
}

static inline long patus_share_start(const patus_cuts *cuts, int axis, long place)
{
    const long length = patus_length(&cuts->boxes[0], axis), ranks = cuts->ranks.at[axis];
    return cuts->starts[axis] ? cuts->starts[axis][place]
                              : cuts->boxes[0].low[axis] + length / ranks * place + patus_lesser(place, length % ranks);
}

static inline patus_box patus_share_at(const patus_cuts *cuts, const patus_place *place)
{
    patus_box share;
    for (int axis = 0; axis < PATUS_MAX_AXES; axis++) {
        share.low[axis] = patus_share_start(cuts, axis, place->at[axis]);
        share.end[axis] = patus_share_start(cuts, axis, place->at[axis] + 1);
    }
    return share;
}

static inline bool patus_is_outermost(const patus_cuts *cuts, const patus_place *place, int axis, int side)
{
    return place->at[axis] == (side ? cuts->ranks.at[axis] - 1 : 0);
}

/* A share with all that lies outside the domain beside it, except beyond some seams. */
static inline patus_box patus_own_points(const patus_cuts *cuts, const patus_place *place, int seams)
{
    patus_box own = patus_share_at(cuts, place);
    for (int axis = 0; axis < cuts->kernel->axes; axis++) {
        if (patus_is_outermost(cuts, place, axis, 0) && !(seams >> axis & 1))
            own.low[axis] = -PATUS_FAR;
        if (patus_is_outermost(cuts, place, axis, 1) && !(seams >> axis & 1))
            own.end[axis] = PATUS_FAR;
    }
    return own;
}

static inline bool patus_grid_is_written(const patus_kernel *kernel, int grid)
{
    bool written = false;
    for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count; field++)
        written |= field->grid == grid && field->written;
    return written;
}

/* The cells of a grid that a rank answers for. Beyond `seams`, the halo of a grid that is written is not among them. */
static inline patus_box patus_held_cells(const patus_cuts *cuts, const patus_place *place, int grid, int seams)
{
    const patus_box own = patus_own_points(cuts, place, patus_grid_is_written(cuts->kernel, grid) ? seams : 0);
    patus_box held = cuts->boxes[1 + grid];
    for (int axis = 0; axis < cuts->kernel->axes; axis++)
        if (!(cuts->kernel->distribution->whole[grid] >> axis & 1)) {
            held.low[axis] = patus_greater(held.low[axis], own.low[axis]);
            held.end[axis] = patus_lesser(held.end[axis], own.end[axis]);
        }
    return held;
}

/* What repeats across a seam. A grid that is only read keeps its border, so its images lie beyond that. */
static inline patus_box patus_cycle_of(const patus_cuts *cuts, int grid)
{
    const patus_box *extents = &cuts->boxes[1 + grid];
    patus_box cycle = cuts->boxes[0];
    for (int axis = 0; axis < cuts->kernel->axes && !patus_grid_is_written(cuts->kernel, grid); axis++) {
        const bool whole = cuts->kernel->distribution->whole[grid] >> axis & 1;
        cycle.low[axis] = patus_lesser(cycle.low[axis], extents->low[axis]);
        cycle.end[axis] = whole ? cycle.low[axis] : patus_greater(cycle.end[axis], extents->end[axis]);
    }
    return cycle;
}

static inline patus_depth patus_room_of(const patus_cuts *cuts, int grid)
{
    patus_depth room = cuts->round.rooms[grid];
    patus_deepen(&room, &cuts->simplest.rooms[grid]);
    patus_deepen(&room, &cuts->initial.rooms[grid]);
    return room;
}

static inline patus_box patus_cells_with_room(const patus_cuts *cuts, const patus_place *place, int grid)
{
    const patus_box *domain = &cuts->boxes[0], *extents = &cuts->boxes[1 + grid], cycle = patus_cycle_of(cuts, grid);
    const patus_box share = patus_share_at(cuts, place);
    const patus_depth room = patus_room_of(cuts, grid);
    patus_box box = *extents;
    for (int axis = 0; axis < cuts->kernel->axes; axis++) {
        const long below = room.side[0][axis], above = room.side[1][axis], seam = cuts->seams >> axis & 1;
        if (cuts->kernel->distribution->whole[grid] >> axis & 1)
            continue;
        if (!patus_is_outermost(cuts, place, axis, 0))
            box.low[axis] = patus_greater(box.low[axis], share.low[axis] - below);
        else if (seam && below)
            box.low[axis] = patus_lesser(box.low[axis], domain->end[axis] - below - patus_length(&cycle, axis));
        if (!patus_is_outermost(cuts, place, axis, 1))
            box.end[axis] = patus_lesser(box.end[axis], share.end[axis] + above);
        else if (seam && above)
            box.end[axis] = patus_greater(box.end[axis], domain->low[axis] + above + patus_length(&cycle, axis));
        box.end[axis] = patus_greater(box.end[axis], box.low[axis]);
    }
    return box;
}

/* The extents of a rank's arrays. Grids that share an array have the same. */
static inline patus_box patus_extents_at(const patus_cuts *cuts, const patus_place *place, int grid)
{
    const patus_field *const fields = cuts->kernel->fields, *const end = fields + cuts->kernel->field_count;
    const patus_field *own = fields;
    while (own->grid != grid)
        own++;
    patus_box extents = patus_cells_with_room(cuts, place, grid);
    for (const patus_field *field = fields; own->structure && field < end; field++)
        if (field->structure == own->structure) {
            const patus_box other = patus_cells_with_room(cuts, place, field->grid);
            patus_widen(&extents, &other);
        }
    return extents;
}

/* A padded layout with room for any rank's extents, so that all can run the code that is compiled for its pitches. */
static inline patus_layout patus_common_layout(const patus_cuts *cuts, int grid)
{
    patus_box most = cuts->boxes[1 + grid];
    for (int axis = 0; axis < cuts->kernel->axes; axis++) {
        patus_place place = {{0}};
        for (most.end[axis] = most.low[axis]; place.at[axis] < cuts->ranks.at[axis]; place.at[axis]++) {
            const patus_box extents = patus_extents_at(cuts, &place, grid);
            most.end[axis] = patus_greater(most.end[axis], most.low[axis] + patus_length(&extents, axis));
        }
    }
    return patus_lay_out(&most, cuts->kernel->grids[grid].storage, true);
}

static inline void patus_free_cuts(patus_cuts *cuts)
{
    for (int axis = 0; axis < PATUS_MAX_AXES; axis++)
        free(cuts->starts[axis]);
    patus_free_trace(&cuts->round);
    patus_free_trace(&cuts->simplest);
    patus_free_trace(&cuts->initial);
}

#endif
