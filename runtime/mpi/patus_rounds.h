/* Part of the patus runtime: a distributed run, from its first step to its last.
 *
 * patus_cpu_rank.h or patus_gpu_rank.h comes first, and defines a patus_rank with these:
 *   patus_rank_init      checks a call, and writes nothing
 *   patus_borders_agree  whether it makes no difference to the cells that the rank holds which buffer a level is in
 *   patus_rank_begin     takes what all ranks found of that, and fills the halos of the periodic axes that are not cut;
 *                        returns whether it can take a round in parts
 *   patus_rank_compute   takes a part through all steps of a round, and leaves the buffers' new order in `rotated`
 *   patus_rank_totals    clears the totals or, given a place, fetches them
 *   patus_rank_status    whether the device has failed; such a rank goes on with its messages, so that none hangs
 *   patus_rank_leave     frees what a team has on the device */
#ifndef PATUS_ROUNDS_H
#define PATUS_ROUNDS_H

#include "patus_zone.h"

/* Arrays that were described for another rank or plan would be overrun. */
static inline patus_status patus_check_arrays(const patus_call *call, const void *grids)
{
    const patus_kernel *kernel = call->kernel;
    for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count; field++) {
        const patus_layout *given = patus_layout_of(kernel, grids, field->grid), *own = &call->layouts[field->grid];
        if (memcmp(given->low, own->low, sizeof own->low) != 0 || memcmp(given->high, own->high, sizeof own->high) != 0)
            return patus_note_problem(PATUS_BAD_SIZE, "the grids were not described or allocated for this plan");
        if (field->levels > 1 &&
            call->buffers[field->first_buffer] == call->buffers[field->first_buffer + field->levels - 1])
            return patus_note_problem(PATUS_ALIASED, "under MPI, each level needs an array of its own");
    }
    return PATUS_OK;
}

static inline long patus_hash_of_params(const patus_call *call)
{
    uint64_t hash = 0, bits;
    for (int i = 0; i < call->kernel->param_count; i++) {
        memcpy(&bits, &call->params[i], sizeof bits);
        hash = (hash ^ bits ^ hash >> 29) * 0x9E3779B97F4A7C15u;
    }
    return (long)hash;
}

/* All ranks find out at once whether any has a fault, whether they make the same call, and whose borders agree. */
static inline patus_status patus_agree_on_call(patus_rank *rank, const patus_plan *plan, patus_status status,
                                               const patus_job *job, bool *agreed)
{
    static const char *const subjects[] = {
        "the ranks are not in the same function", "the ranks disagree on the first step",
        "the ranks disagree on the number of steps", "the ranks disagree on a param"};
    const int subject_count = (int)(sizeof subjects / sizeof *subjects);
    const patus_team *team = plan->team;
    const patus_kernel *kernel = plan->kernel;
    patus_plan held = *plan;
    for (int grid = 0; grid < kernel->grid_count; grid++)
        held.boxes[1 + grid] = patus_held_cells(&team->cuts, &team->place, grid, team->cuts.seams);
    patus_ballot ballot = {0, {0}, {0}};
    patus_cast(&ballot, job->mode);
    patus_cast(&ballot, job->first_step);
    patus_cast(&ballot, job->steps);
    patus_cast(&ballot, status == PATUS_OK ? patus_hash_of_params((patus_call *)rank) : 0);
    for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count; field++)
        patus_cast(&ballot, status == PATUS_OK && job->mode == PATUS_TUNED &&
                                patus_borders_agree(rank, &held, field, job->steps));
    if ((status = patus_agree(team->comm, status, &ballot)) != PATUS_OK)
        return status;
    for (int i = 0; i < kernel->field_count; i++)
        agreed[i] = ballot.least[subject_count + i];
    const int dissent = patus_first_dissent(&ballot, subject_count);
    return dissent < 0 ? PATUS_OK : patus_note_problem(PATUS_RANKS_DISAGREE, subjects[dissent]);
}

/* The interior reads no halo. Nor may it write cells that MPI is still sending from the grids. */
static inline patus_depth patus_inset_of(const patus_team *team)
{
    const patus_footprint *footprint = team->cuts.round.footprint;
    const patus_exchange *exchange = team->travelling;
    const patus_depth room = patus_deepest_room(&team->cuts);
    const bool borrowed = exchange->typed[PATUS_OUTGOING] && !exchange->one_sided;
    patus_depth inset;
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < PATUS_MAX_AXES; axis++) {
            long *depth = &inset.side[side][axis];
            *depth = borrowed ? room.side[!side][axis] : 0;
            for (const patus_tap *tap = footprint->taps; tap < footprint->taps + footprint->tap_count; tap++)
                *depth = patus_greater(*depth, side ? tap->offset[axis] : -tap->offset[axis]);
        }
    return inset;
}

static inline void patus_take_round(patus_rank *rank, patus_zone *zone, patus_mode mode, patus_occasion occasion,
                                    bool overlaps, bool another_follows)
{
    patus_call *call = (patus_call *)rank;
    patus_team *team = zone->team;
    patus_begin_exchange(call, occasion, zone->steps);
    overlaps &= team->travelling->mail[PATUS_INCOMING].bytes + team->travelling->mail[PATUS_OUTGOING].bytes > 0;
    if (overlaps) {
        zone->inset = patus_inset_of(team);
        patus_rank_compute(rank, zone, PATUS_INTERIOR, mode);
    }
    patus_end_exchange(call, another_follows);
    if (!overlaps)
        patus_rank_compute(rank, zone, PATUS_ALL_PARTS, mode);
    for (int part = 1; overlaps && part <= 2 * call->kernel->axes; part++)
        if (team->cuts.cut >> (part - 1) / 2 & 1)
            patus_rank_compute(rank, zone, part, mode);
    if (call->form->stage_count)
        memcpy(call->buffers, rank->rotated, sizeof call->buffers);
}

static inline void patus_begin_zone(patus_zone *zone, patus_team *team, const patus_trace *trace, int seams)
{
    zone->team = team;
    zone->trace = trace;
    zone->seams = seams;
    zone->own = patus_own_points(&team->cuts, &team->place, seams);
    zone->first_step = zone->steps = 1;
    zone->reports = false;
}

/* Rounds are evened out, and end at each convergence test. */
static inline patus_status patus_take_rounds(patus_rank *rank, patus_job *job, bool overlaps)
{
    patus_call *call = (patus_call *)rank;
    patus_team *team = call->plan->team;
    const bool simplest = job->mode == PATUS_SIMPLEST;
    const long longest = simplest ? 1 : team->cuts.halo;
    patus_status status = PATUS_OK;
    patus_total totals[PATUS_RESULTS];
    patus_zone zone;
    patus_begin_zone(&zone, team, simplest ? &team->cuts.simplest : &team->cuts.round, team->cuts.seams);
    for (long left; status == PATUS_OK && (left = patus_next_segment(call, job));) {
        patus_rank_totals(rank, NULL);
        for (; left; left -= zone.steps, job->steps_done += zone.steps) {
            zone.first_step = job->first_step + job->steps_done;
            zone.steps = patus_divide_up(left, patus_divide_up(left, longest));
            zone.reports = zone.steps == left && call->kernel->result_count;
            patus_take_round(rank, &zone, job->mode,
                             simplest          ? PATUS_EVERYTHING
                             : job->steps_done ? PATUS_LATER_ROUND
                                               : PATUS_FIRST_ROUND,
                             overlaps && !simplest, zone.steps < left);
        }
        patus_rank_totals(rank, totals);
        if (call->kernel->result_count)
            patus_combine_ranks(team, totals, job->results);
        if (call->kernel->gpu && call->kernel->go_on)
            status = patus_agree(team->comm, patus_rank_status(rank), NULL);
    }
    if (team->cuts.seams) {
        patus_begin_exchange(call, PATUS_CLOSING, 1);
        patus_end_exchange(call, false);
    }
    return status;
}

static inline patus_status patus_team_run(const patus_plan *plan, void *grids, const void *params, patus_mode mode,
                                          long first_step, long steps, void *results, void *stream)
{
    patus_team *team = plan->team;
    patus_rank rank;
    patus_call *call = (patus_call *)&rank;
    patus_job job = {mode, first_step, steps, 0, {0}};
    bool agreed[PATUS_FIELDS] = {false};
    memset(&rank, 0, sizeof rank);
    patus_team_problem[0] = 0;
    patus_status status = patus_rank_init(&rank, plan, grids, params, &job, stream);
    status =
        patus_agree_on_call(&rank, plan, status == PATUS_OK ? patus_check_arrays(call, grids) : status, &job, agreed);
    if (status != PATUS_OK)
        return status;
    call->form = mode == PATUS_INITIALIZE ? plan->kernel->initial
                                          : plan->kernel->forms[mode == PATUS_SIMPLEST ? 0 : team->cuts.grouping];
    if (mode == PATUS_INITIALIZE) {
        patus_zone zone;
        patus_begin_zone(&zone, team, &team->cuts.initial, 0);
        patus_take_round(&rank, &zone, mode, PATUS_BEFORE_INITIAL, false, false);
    } else if (steps > 0) {
        const bool in_parts = patus_rank_begin(&rank, agreed, steps);
        status =
            patus_take_rounds(&rank, &job, in_parts && patus_rank_options(plan->kernel, plan->config)[PATUS_OVERLAP]);
    }
    if (status == PATUS_OK && plan->kernel->gpu)
        status = patus_agree(team->comm, patus_rank_status(&rank), NULL);
    if (status == PATUS_OK)
        patus_report(call, &job, grids, results);
    return status;
}

#endif
