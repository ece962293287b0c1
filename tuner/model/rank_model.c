#include "tuner/model/rank_model.h"

#include "runtime/mpi/patus_mail.h"

/* The mean over a round of the points in a stage: the share with its margins or, with `interior`, what is left of it.
 */
static double mean_points(const patus_cuts *cuts, const patus_place *place, bool interior)
{
    const patus_footprint *footprint = cuts->round.footprint;
    const patus_box share = patus_share_at(cuts, place);
    double points = 0;
    for (long i = 0; i < cuts->halo * footprint->stage_count; i++) {
        const long back = i / footprint->stage_count;
        patus_box box = share;
        for (int axis = 0; axis < cuts->kernel->axes; axis++)
            for (int side = 0; side < 2; side++)
                if (!patus_is_outermost(cuts, place, axis, side) || cuts->seams >> axis & 1)
                    box.end[axis] +=
                        interior ? -footprint->lean[!side][axis] * (back + 1) : cuts->round.margins[i].side[side][axis];
        points += patus_volume(&box);
    }
    return points / (double)MAX(cuts->halo * footprint->stage_count, 1);
}

static double memory_bytes(const patus_cuts *cuts, const patus_place *place)
{
    double bytes = 0;
    for (const patus_field *field = cuts->kernel->fields; field < cuts->kernel->fields + cuts->kernel->field_count;
         field++) {
        const patus_box extents = patus_extents_at(cuts, place, field->grid);
        bytes += patus_volume(&extents) * field->levels * cuts->kernel->grids[field->grid].storage.element_bytes;
    }
    return bytes;
}

/* Each byte of mail is read and written once on either side, by the packing or by MPI. The interior hides the wait. */
static RankCost cost_at(const patus_cuts *cuts, const patus_place *place, bool overlaps, const RankMachine *machine)
{
    const double even = patus_volume(&cuts->boxes[0]) / (double)patus_place_count(&cuts->ranks),
                 steps = (double)cuts->halo;
    patus_mail sent = patus_list_mail(cuts, place, PATUS_LATER_ROUND, &cuts->round, true);
    patus_mail received = patus_list_mail(cuts, place, PATUS_LATER_ROUND, &cuts->round, false);
    RankCost cost = {sent.message_count, (double)sent.bytes, mean_points(cuts, place, false) / even,
                     memory_bytes(cuts, place)};
    const double travel = sent.bytes + received.bytes
                              ? machine->latency + (double)MAX(sent.bytes, received.bytes) / machine->link_bandwidth
                              : 0;
    cost.copying = 2 * (double)(sent.bytes + received.bytes) / machine->memory_bandwidth;
    cost.waiting = fmax(travel - overlaps * mean_points(cuts, place, true) * steps / machine->round_rate, 0);
    cost.seconds =
        cost.work * even * steps / (cuts->cut ? machine->round_rate : machine->rate) + cost.copying + cost.waiting;
    cost.efficiency = even * steps / machine->rate / cost.seconds;
    patus_free_mail(&sent);
    patus_free_mail(&received);
    return cost;
}

/* Shares never grow along an axis, so only the first two on each can be the slowest. */
RankCost rank_cost(const Problem *problem, const int *config, const RankMachine *machine)
{
    const patus_cuts *cuts = cuts_for(problem, config, NULL);
    RankCost worst = {0};
    for (int seconds = 0; seconds < 1 << MAX_AXES; seconds++) {
        patus_place place;
        for (int axis = 0; axis < MAX_AXES; axis++)
            place.at[axis] = seconds >> axis & 1;
        const RankCost cost = seconds & ~cuts->cut
                                  ? worst
                                  : cost_at(cuts, &place, config[rank_index(problem->kernel, PATUS_OVERLAP)], machine);
        worst = cost.seconds > worst.seconds || !seconds ? cost : worst;
    }
    return worst;
}
