/* patus explain --ranks N */
#include "cli/ranks.h"
#include "cli/summary.h"
#include "tuner/model/rank_model.h"

#include <stdio.h>

/* A 100 Gbit/s interconnect, and a GPU, which `explain` does not ask. */
static const double USUAL_LATENCY_US = 2, USUAL_LINK_GB_PER_S = 12.5, USUAL_GPU_GB_PER_S = 1000;

/* The GPoints/s that memory allows, with at most so many steps in a pass over it. */
static double memory_limit(const Job *job, const json_t *limit, double steps)
{
    if (job->kernel->mapping)
        return USUAL_GPU_GB_PER_S /
               fmax(number_at(limit, "bytes_per_update"), number_at(limit, "one_step_bytes") / steps);
    return number_at(limit, "one_step_gpoints_per_s") * steps;
}

static double given_or(double given, double otherwise)
{
    return given < 0 ? otherwise : given;
}

json_t *explain_ranks(const Job *job, const json_t *limit)
{
    const Options *options = job->options;
    const patus_cuts *cuts = job->cuts;
    const double rate = given_or(options->rate, job->kernel->mapping ? memory_limit(job, limit, INFINITY)
                                                                     : number_at(limit, "gpoints_per_s"));
    const bool shortens_passes = cuts->halo < job->problem.steps;
    const RankMachine machine = {
        1e-6 * given_or(options->latency, USUAL_LATENCY_US), 1e9 * given_or(options->bandwidth, USUAL_LINK_GB_PER_S),
        1e9 * (job->kernel->mapping ? USUAL_GPU_GB_PER_S : number_at(limit, "bandwidth_gb_per_s")), 1e9 * rate,
        1e9 * (shortens_passes ? fmin(rate, memory_limit(job, limit, (double)cuts->halo)) : rate)};
    const RankCost cost = rank_cost(&job->problem, job->kernel->config, &machine);
    const patus_box share = patus_share_at(cuts, &(patus_place){{0}});
    const patus_depth room = patus_deepest_room(cuts);
    json_t *shares = json_array(), *halos = json_array(), *ranks = json_array();
    for (int axis = 0; axis < job->stencil->axes; axis++) {
        json_array_append_new(ranks, json_integer(cuts->ranks.at[axis]));
        json_array_append_new(shares, json_integer(patus_length(&share, axis)));
        json_array_append_new(halos, json_integer(MAX(room.side[0][axis], room.side[1][axis])));
    }
    return json_pack("{so so so si si sf so sf sf sf sf so so so so so}", "process_grid", ranks, "share", shares,
                     "halo_cells", halos, "steps", (int)cuts->halo, "messages", cost.messages, "bytes", cost.bytes,
                     "work", json_number(cost.work), "memory_bytes", cost.memory_bytes, "latency_us",
                     1e6 * machine.latency, "link_gb_per_s", machine.link_bandwidth / 1e9, "rank_gpoints_per_s", rate,
                     "seconds", json_number(cost.seconds), "copying_seconds", json_number(cost.copying),
                     "waiting_seconds", json_number(cost.waiting), "efficiency", json_number(cost.efficiency),
                     "gpoints_per_s", json_number(rate * cost.efficiency * job->problem.ranks));
}

static void print_lengths(const char *before, const json_t *lengths)
{
    for (size_t i = 0; i < json_array_size(lengths); i++)
        printf("%s%.0f", i ? " x " : before, json_number_value(json_array_get(lengths, i)));
}

void print_ranks(const json_t *ranks)
{
    print_lengths("\nRanks (the slowest of them, counted)\n  process grid ", json_object_get(ranks, "process_grid"));
    print_lengths("; shares of up to ", json_object_get(ranks, "share"));
    print_lengths(", with halos of ", json_object_get(ranks, "halo_cells"));
    printf("\n  every %.0f steps it sends %.0f messages with %.0f bytes in all\n", number_at(ranks, "steps"),
           number_at(ranks, "messages"), number_at(ranks, "bytes"));
    printf("  it computes %.3f times an even share, and its grids take %.4g MB\n", number_at(ranks, "work"),
           number_at(ranks, "memory_bytes") / 1e6);
    printf("\nRanks (a model, for --latency=%g us, --bandwidth=%g GB/s and --rate=%.3g GPoints/s a rank)\n",
           number_at(ranks, "latency_us"), number_at(ranks, "link_gb_per_s"), number_at(ranks, "rank_gpoints_per_s"));
    printf("  a round takes %.3g ms, of which %.3g are copying and %.3g waiting\n", 1e3 * number_at(ranks, "seconds"),
           1e3 * number_at(ranks, "copying_seconds"), 1e3 * number_at(ranks, "waiting_seconds"));
    printf("  efficiency %.2f, or %.4g GPoints/s in all\n", number_at(ranks, "efficiency"),
           number_at(ranks, "gpoints_per_s"));
}
