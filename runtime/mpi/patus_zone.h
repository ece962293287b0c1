/* Part of the patus runtime: the points that a rank computes in a round.
 *
 * At each stage they are the share and that stage's margin. The strategy runs as ever, and is clipped to them. To
 * overlap an exchange, a round has parts. The first is the interior, which shrinks at each stage as a time tile leans,
 * and so depends on nothing outside it. Then, axis by axis, come the two slabs that it has left. */
#ifndef PATUS_ZONE_H
#define PATUS_ZONE_H

#include "patus_team.h"

enum { PATUS_ALL_PARTS = -1, PATUS_INTERIOR }; /* the slabs are 1 + 2 * axis + side */

typedef struct patus_zone {
    patus_team *team;
    const patus_trace *trace;
    int seams;
    patus_box own; /* as patus_own_points gives them */
    long first_step, steps;
    bool reports; /* the last step's results are wanted */
    int part;
    patus_depth inset;             /* of the interior, before it shrinks */
    patus_box hull;                /* of the part */
    patus_box core;                /* what is well inside the part and the share at all stages, and so needs no care */
    patus_box pieces[PATUS_BOXES]; /* as on one process; the call's own only guide the strategy */
} patus_zone;

/* Computes the points of a stage in a box, for the `step`-th step of the round. Each kind of target defines it. */
static inline void patus_sweep_patch(patus_call *call, const patus_zone *zone, const patus_stage *stage, long step,
                                     const patus_box *box, bool reporting);

static inline bool patus_zone_box(const patus_zone *zone, int part, long step, int stage, patus_box *box)
{
    const patus_footprint *footprint = zone->trace->footprint;
    const patus_depth *margin = &zone->trace->margins[(zone->steps - step) * footprint->stage_count + stage];
    patus_box within = *box = zone->own;
    for (int axis = 0; axis < PATUS_AXES; axis++) {
        within.low[axis] = box->low[axis] = patus_greater(box->low[axis] - margin->side[0][axis], -PATUS_FAR);
        within.end[axis] = box->end[axis] = patus_lesser(box->end[axis] + margin->side[1][axis], PATUS_FAR);
        if (part == PATUS_ALL_PARTS || part > 2 + 2 * axis)
            continue;
        long low = zone->own.low[axis], end = zone->own.end[axis];
        if (low > -PATUS_FAR && zone->team->cuts.cut >> axis & 1)
            low += zone->inset.side[0][axis] + footprint->lean[1][axis] * (step - 1) + footprint->phase[stage][1][axis];
        if (end < PATUS_FAR && zone->team->cuts.cut >> axis & 1)
            end -= zone->inset.side[1][axis] + footprint->lean[0][axis] * (step - 1) + footprint->phase[stage][0][axis];
        within.low[axis] = part == 1 + 2 * axis ? -PATUS_FAR : part == 2 + 2 * axis ? end : low;
        within.end[axis] = part == 1 + 2 * axis ? patus_lesser(low, end) : part == 2 + 2 * axis ? PATUS_FAR : end;
    }
    return patus_clip(box, &within);
}

static inline bool patus_meets_seam(const patus_zone *zone, int axis)
{
    const patus_box *domain = &zone->team->boxes[0], *hull = &zone->hull;
    return zone->seams >> axis & 1 && (hull->low[axis] < domain->low[axis] || hull->end[axis] > domain->end[axis]);
}

/* What the strategy is to see in place of one of the stencil's boxes: the part's hull, where that meets the box or one
 * of its images. */
static inline patus_box patus_as_guide(const patus_zone *zone, patus_box box)
{
    const bool empty = patus_volume(&box) == 0;
    for (int axis = 0; axis < PATUS_AXES && !empty; axis++)
        if (patus_meets_seam(zone, axis)) {
            box.low[axis] = -PATUS_FAR;
            box.end[axis] = PATUS_FAR;
        }
    patus_clip(&box, &zone->hull);
    return box;
}

/* Makes a call see only one part, through `plan`, which must outlive it. Returns false if the part has no points. */
static inline bool patus_enter_part(patus_zone *zone, int part, patus_call *call, patus_plan *plan)
{
    patus_box box;
    zone->part = part;
    zone->hull = zone->own;
    zone->hull.end[0] = zone->hull.low[0];
    zone->core = zone->own;
    for (long step = 1; step <= zone->steps; step++)
        for (int stage = 0; stage < call->form->stage_count; stage++) {
            if (patus_zone_box(zone, part, step, stage, &box))
                patus_widen(&zone->hull, &box);
            patus_clip(&zone->core, &box);
        }
    if (patus_volume(&zone->hull) == 0)
        return false;
    for (int axis = 0; axis < PATUS_AXES; axis++) {
        const long edge = !(zone->team->cuts.cut >> axis & 1) ? 0 : axis ? 1 : PATUS_LINE;
        zone->core.low[axis] += patus_meets_seam(zone, axis) ? 2 * PATUS_FAR : edge;
        zone->core.end[axis] -= edge;
    }
    memcpy(zone->pieces, call->pieces, sizeof zone->pieces);
    for (const patus_stage *stage = call->form->stages; stage < call->form->stages + call->form->stage_count; stage++)
        for (const patus_piece *piece = stage->pieces; piece < stage->pieces + stage->piece_count; piece++)
            call->pieces[piece->box] = patus_as_guide(zone, zone->pieces[piece->box]);
    *plan = *call->plan;
    plan->boxes[0] = patus_as_guide(zone, zone->team->boxes[0]);
    for (int axis = 0; axis < PATUS_AXES; axis++) /* all of the part's points may lie outside the domain */
        plan->boxes[0].end[axis] = patus_greater(plan->boxes[0].end[axis], plan->boxes[0].low[axis] + 1);
    call->plan = plan;
    call->zone = zone;
    return true;
}

/* Moves the arrays' coordinates by a cycle on each axis of a way: from an image's to those of its original, or back. */
static inline void patus_slide_layouts(patus_call *call, const patus_zone *zone, int way, int sign)
{
    for (int grid = 0; grid < call->kernel->grid_count && way; grid++) {
        const patus_box cycle = patus_cycle_of(&zone->team->cuts, grid);
        for (int axis = 0; axis < PATUS_AXES; axis++) {
            const int digit = patus_way_digit(zone->seams, way, axis);
            const long by = !digit ? 0 : (digit == 1 ? sign : -sign) * patus_length(&cycle, axis);
            call->layouts[grid].low[axis] += by;
            call->layouts[grid].high[axis] += by;
        }
    }
}

/* The originals of those points of a box that lie beyond the seams on a way. */
static inline bool patus_find_originals(const patus_zone *zone, int way, patus_box *box)
{
    const patus_box *domain = &zone->team->boxes[0];
    patus_box within = *box;
    for (int axis = 0; axis < PATUS_AXES; axis++)
        if (zone->seams >> axis & 1) {
            const int digit = patus_way_digit(zone->seams, way, axis);
            patus_slide(box, axis, (digit == 1 ? 1 : digit ? -1 : 0) * patus_length(domain, axis));
            within.low[axis] = domain->low[axis];
            within.end[axis] = domain->end[axis];
        }
    return patus_clip(box, &within);
}

/* Points that another rank owns must not count towards a result. */
static inline void patus_sweep_counting(patus_call *call, const patus_zone *zone, const patus_stage *stage, long step,
                                        patus_box box)
{
    patus_box others[2 * PATUS_MAX_AXES];
    for (int i = patus_carve(box, &zone->own, others); i-- > 0;)
        patus_sweep_patch(call, zone, stage, step, &others[i], false);
    if (patus_clip(&box, &zone->own))
        patus_sweep_patch(call, zone, stage, step, &box, true);
}

/* Computes the points of a stage that lie in a box and in the call's part. An image is computed at its original's
 * coordinates. Vector code may read past the ends of a piece's inner rows, so it is told of no rows beyond the margin.
 */
__attribute__((noinline)) static void patus_sweep_edge(patus_call *call, const patus_zone *zone,
                                                       const patus_stage *stage, long step, const patus_box *box)
{
    const patus_piece *const end = stage->pieces + stage->piece_count;
    const int index = (int)(stage - call->form->stages);
    patus_box part, all;
    if (!patus_zone_box(zone, zone->part, step, index, &part) || !patus_clip(&part, box))
        return;
    for (int way = 0; way < patus_way_unit(zone->seams, PATUS_MAX_AXES); way++) {
        patus_box originals = part;
        if (!patus_find_originals(zone, way, &originals))
            continue;
        patus_zone_box(zone, PATUS_ALL_PARTS, step, index, &all);
        patus_find_originals(zone, way, &all);
        for (const patus_piece *piece = stage->pieces; piece < end; piece++) {
            call->pieces[piece->box] = zone->pieces[piece->box];
            patus_clip(&call->pieces[piece->box], &all);
        }
        patus_slide_layouts(call, zone, way, 1);
        if (zone->reports && step == zone->steps && !way)
            patus_sweep_counting(call, zone, stage, step, originals);
        else
            patus_sweep_patch(call, zone, stage, step, &originals, false);
        patus_slide_layouts(call, zone, way, -1);
    }
    for (const patus_piece *piece = stage->pieces; piece < end; piece++)
        call->pieces[piece->box] = patus_as_guide(zone, zone->pieces[piece->box]);
}

/* A sweep may be over in a few hundred cycles, so most go straight through. */
static inline void patus_sweep_zone(patus_call *call, const patus_stage *stage, long step, const patus_box *box)
{
    const patus_zone *zone = call->zone;
    bool inside = true;
    for (int axis = 0; axis < PATUS_AXES; axis++)
        inside = inside && box->low[axis] >= zone->core.low[axis] && box->end[axis] <= zone->core.end[axis];
    call->zone = NULL;
    if (inside)
        patus_sweep_patch(call, zone, stage, step, box, zone->reports && step == zone->steps);
    else
        patus_sweep_edge(call, zone, stage, step, box);
    call->zone = zone;
}

#endif
