/* Part of the patus runtime: choosing a process grid and a halo, or checking those that are asked for. */
#ifndef PATUS_CHOICE_H
#define PATUS_CHOICE_H

#include "patus_cuts.h"

#include <stdarg.h>
#include <stdio.h>

/* A distributed kernel's config ends with these, of which the last comes once for each axis. */
typedef enum {
    PATUS_HALO,      /* the steps between exchanges; 0 to choose */
    PATUS_OVERLAP,   /* 1 to compute the interior while messages travel */
    PATUS_ONE_SIDED, /* 1 for MPI_Put, 0 for persistent sends and receives */
    PATUS_DATATYPES, /* 1 for derived datatypes, 0 for packed buffers */
    PATUS_RANKS,     /* along x; 0 to choose */
} patus_rank_option;
enum { PATUS_DEEPEST_HALO = 1000, PATUS_MOST_RANKS = 1 << 24 };

static inline const int *patus_rank_options(const patus_kernel *kernel, const int *config)
{
    return config + kernel->config_count - PATUS_RANKS - kernel->axes;
}

__attribute__((format(printf, 3, 4))) static inline patus_status patus_no_cuts(patus_cuts *cuts, patus_status status,
                                                                               const char *format, ...)
{
    va_list words;
    va_start(words, format);
    vsnprintf(cuts->problem, sizeof cuts->problem, format, words);
    va_end(words);
    return status;
}

static inline const char *patus_obstacle(const patus_cuts *cuts, int axis)
{
    const patus_kernel *kernel = cuts->kernel;
    const patus_box *domain = &cuts->boxes[0];
    for (int grid = 0; grid < kernel->grid_count && kernel->periodic[axis]; grid++)
        if (patus_grid_is_written(kernel, grid) && (cuts->boxes[1 + grid].low[axis] > domain->low[axis] ||
                                                    cuts->boxes[1 + grid].end[axis] < domain->end[axis]))
            return "it is periodic, and a grid that is written does not cover it";
    return kernel->distribution->obstacles[axis];
}

static inline void patus_trace_cuts(patus_cuts *cuts, int cut, long halo)
{
    const patus_distribution *distribution = cuts->kernel->distribution;
    patus_trace *const traces[] = {&cuts->round, &cuts->simplest, &cuts->initial};
    const patus_footprint *const footprints[] = {distribution->steps[cuts->grouping], distribution->steps[0],
                                                 distribution->initial};
    cuts->cut = cut;
    cuts->halo = halo;
    for (int i = 0; i < 3; i++) {
        patus_free_trace(traces[i]);
        *traces[i] = patus_trace_round(cuts->kernel, footprints[i], &cuts->boxes[0], cut, i ? 1 : halo);
    }
}

/* The deepest halo of any grid on each side. */
static inline patus_depth patus_deepest_room(const patus_cuts *cuts)
{
    patus_depth deepest = {{{0}}};
    for (int grid = 0; grid < cuts->kernel->grid_count; grid++) {
        const patus_depth room = patus_room_of(cuts, grid);
        patus_deepen(&deepest, &room);
    }
    return deepest;
}

/* How thick the shares must be along an axis, for the next rank to have all that a rank needs on that side. */
static inline long patus_least_share(const patus_cuts *cuts, int axis)
{
    const patus_depth room = patus_deepest_room(cuts);
    const patus_box *domain = &cuts->boxes[0];
    long least = patus_greater(patus_greater(room.side[0][axis], room.side[1][axis]), 1);
    least = patus_greater(least, cuts->round.footprint->wall[axis]);
    least =
        patus_greater(least, patus_greater(cuts->simplest.footprint->wall[axis], cuts->initial.footprint->wall[axis]));
    for (int grid = 0; grid < cuts->kernel->grid_count && cuts->kernel->periodic[axis]; grid++)
        if (patus_grid_is_written(cuts->kernel, grid))
            least = patus_greater(least, patus_greater(domain->low[axis] - cuts->boxes[1 + grid].low[axis],
                                                       cuts->boxes[1 + grid].end[axis] - domain->end[axis]));
    return least;
}

static inline long patus_thinnest_share(const patus_cuts *cuts, int axis)
{
    long thinnest = PATUS_FAR;
    for (long place = 0; place < cuts->ranks.at[axis]; place++)
        thinnest =
            patus_lesser(thinnest, patus_share_start(cuts, axis, place + 1) - patus_share_start(cuts, axis, place));
    return thinnest;
}

/* On how many sides a share may have neighbours along an axis with so many ranks. */
static inline int patus_sides_cut(const patus_cuts *cuts, int axis, long count)
{
    return count == 1 ? 0 : count == 2 && !cuts->kernel->periodic[axis] ? 1 : 2;
}

/* About the work of the largest share, as a multiple of the mean. A cut across the rows is dear: it makes them short,
 * and sends a few cells of each. A process grid that leaves too thin a share is only ever chosen to be refused. */
static inline double patus_price_of_ranks(const patus_cuts *cuts, const patus_place *ranks, const long *least)
{
    double price = 1;
    for (int axis = 0; axis < cuts->kernel->axes; axis++) {
        const long length = patus_length(&cuts->boxes[0], axis), count = ranks->at[axis];
        const double longest = (double)patus_divide_up(length, count);
        const double weight = axis == 0 ? 16 : 4 + 0.25 * (cuts->kernel->axes - 1 - axis);
        price *= (longest + patus_sides_cut(cuts, axis, count) * weight * (double)least[axis]) * (double)count /
                 (double)length;
        price *= count > 1 && length / count < least[axis] ? 1e9 : 1;
        for (int grid = 0; grid < cuts->kernel->grid_count && count > 1; grid++)
            if (cuts->kernel->distribution->whole[grid] >> axis & 1)
                price *= 1 + patus_volume(&cuts->boxes[1 + grid]) / patus_volume(&cuts->boxes[0]) * (double)count;
    }
    return price;
}

/* Tries each way to put `count` ranks on the axes from `axis` on. */
static inline void patus_try_ranks(patus_cuts *cuts, const int *wanted, const long *least, patus_place ranks, int axis,
                                   int count, double *best)
{
    if (axis == cuts->kernel->axes) {
        const double price = count == 1 ? patus_price_of_ranks(cuts, &ranks, least) : INFINITY;
        if (price < *best) {
            *best = price;
            cuts->ranks = ranks;
        }
        return;
    }
    const int most = wanted[axis] ? wanted[axis] : patus_obstacle(cuts, axis) ? 1 : count;
    for (ranks.at[axis] = wanted[axis] ? wanted[axis] : 1; ranks.at[axis] <= most; ranks.at[axis]++)
        if (count % ranks.at[axis] == 0)
            patus_try_ranks(cuts, wanted, least, ranks, axis + 1, count / ranks.at[axis], best);
}

/* Takes a process grid, in which the axes that `wanted` leaves at 0 are chosen. */
static inline patus_status patus_choose_ranks(patus_cuts *cuts, int count, const int *wanted)
{
    const int axes = cuts->kernel->axes;
    const patus_place one = {{1, 1, 1, 1, 1, 1}};
    long least[PATUS_MAX_AXES];
    double best = INFINITY;
    int blocked = -1;
    cuts->ranks = one;
    if (patus_volume(&cuts->boxes[0]) == 0)
        return count == 1 ? PATUS_OK
                          : patus_no_cuts(cuts, PATUS_THIN_SHARE, "the domain is empty, so it has no shares");
    for (int axis = 0; axis < axes; axis++) {
        patus_trace_cuts(cuts, 1 << axis, 1);
        least[axis] = patus_least_share(cuts, axis);
    }
    cuts->problem[0] = 0;
    patus_try_ranks(cuts, wanted, least, one, 0, count, &best);
    for (int axis = 0; axis < axes; axis++)
        if (patus_obstacle(cuts, axis) && (isfinite(best) ? cuts->ranks.at[axis] > 1 : !wanted[axis]))
            blocked = axis;
    if (blocked >= 0)
        return patus_no_cuts(cuts, PATUS_BAD_RANKS, "%d ranks cannot share the domain along %c: %s", count,
                             "xyzuvw"[blocked], patus_obstacle(cuts, blocked));
    return isfinite(best)
               ? PATUS_OK
               : patus_no_cuts(cuts, PATUS_BAD_RANKS,
                               "no process grid of %d ranks has the ranks_x and the like that are set", count);
}

/* The first axis on which a share is thinner than it must be, or -1. */
static inline int patus_thin_axis(const patus_cuts *cuts)
{
    for (int axis = 0; axis < cuts->kernel->axes; axis++)
        if (cuts->cut >> axis & 1 && patus_thinnest_share(cuts, axis) < patus_least_share(cuts, axis))
            return axis;
    return -1;
}

/* About the cells in all of a rank's halos, as a part of its share. Half as many points are computed twice. */
static inline double patus_halo_part(const patus_cuts *cuts)
{
    double part = 0;
    for (int axis = 0; axis < cuts->kernel->axes; axis++)
        part += patus_sides_cut(cuts, axis, cuts->ranks.at[axis]) * (double)patus_least_share(cuts, axis) /
                (double)patus_greater(patus_thinnest_share(cuts, axis), 1);
    return part;
}

/* Each further step of a round gains less than the one before, so it must also cost less. */
static inline bool patus_halo_pays(const patus_cuts *cuts)
{
    return patus_halo_part(cuts) * (cuts->halo <= 8 ? 4 : cuts->halo <= 20 ? 8 : 30) <= 1;
}

/* Completes cuts that have their process grid. */
static inline patus_status patus_choose_halo(patus_cuts *cuts, long wanted)
{
    enum { DEEPEST_UNASKED = 100, FEW_STEPS = 20 };
    const patus_kernel *kernel = cuts->kernel;
    int cut = cuts->seams = 0;
    for (int axis = 0; axis < kernel->axes; axis++) {
        cut |= (cuts->ranks.at[axis] > 1) << axis;
        cuts->seams |= (cuts->ranks.at[axis] > 1 && kernel->periodic[axis]) << axis;
    }
    const long most = kernel->distribution->longest_round;
    patus_trace_cuts(cuts, cut, patus_lesser(wanted ? wanted : (long)DEEPEST_UNASKED, most));
    while (!wanted && cuts->halo > 1 && !patus_halo_pays(cuts))
        patus_trace_cuts(cuts, cut, cuts->halo > FEW_STEPS ? patus_greater(cuts->halo / 2, FEW_STEPS) : cuts->halo - 1);
    const int axis = patus_thin_axis(cuts);
    if (axis < 0)
        return PATUS_OK;
    return patus_no_cuts(cuts, PATUS_THIN_SHARE,
                         "a share is thinner than its halo: with %d ranks along %c, one has %ld of the %ld points, but "
                         "halo=%ld needs %ld; use fewer ranks%s",
                         cuts->ranks.at[axis], "xyzuvw"[axis], patus_thinnest_share(cuts, axis),
                         patus_length(&cuts->boxes[0], axis), cuts -> halo, patus_least_share(cuts, axis),
                         cuts -> halo > 1 ? ", or a smaller halo" : "");
}

/* Takes the process grid that some shares form, one for each rank, and gives the rank at each place. */
static inline patus_status patus_take_shares(patus_cuts *cuts, const patus_box *shares, int count, int *rank_at)
{
    const patus_box *domain = &cuts->boxes[0];
    patus_place *places = PATUS_LIST(patus_place, count);
    int misfit = -1;
    double cells = 1;
    for (int axis = 0; axis < PATUS_MAX_AXES; axis++) {
        long *starts = cuts->starts[axis] = PATUS_LIST(long, count + 1);
        int length = 0;
        for (starts[0] = domain->low[axis]; starts[length] < domain->end[axis] && length < count; length++) {
            starts[length + 1] = domain->end[axis];
            for (int rank = 0; rank < count; rank++) {
                if (shares[rank].low[axis] > starts[length])
                    starts[length + 1] = patus_lesser(starts[length + 1], shares[rank].low[axis]);
                else if (shares[rank].low[axis] == starts[length])
                    places[rank].at[axis] = length;
            }
        }
        misfit = starts[length] == domain->end[axis] && length ? misfit : 0;
        cells *= cuts->ranks.at[axis] = (int)patus_greater(length, 1);
    }
    for (int number = 0; number < count; number++)
        rank_at[number] = -1;
    for (int rank = 0; rank < count && misfit < 0; rank++) {
        const patus_box share = patus_share_at(cuts, &places[rank]);
        int *holder = cells == count ? &rank_at[patus_number_of(cuts, &places[rank])] : NULL;
        misfit = memcmp(&share, &shares[rank], sizeof share) != 0 || (holder && *holder >= 0) ? rank : -1;
        if (holder)
            *holder = rank;
    }
    free(places);
    if (misfit >= 0 || cells != count)
        return patus_no_cuts(cuts, PATUS_BAD_RANKS,
                             "the ranks' shares do not cut the domain into a grid of boxes, without gaps or overlaps");
    const patus_place ranks = cuts->ranks;
    return patus_choose_ranks(cuts, count, ranks.at);
}

#endif
