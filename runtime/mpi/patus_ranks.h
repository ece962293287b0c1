/* Part of the patus runtime: making a plan distributed, and undoing that. All ranks do either together. */
#ifndef PATUS_RANKS_H
#define PATUS_RANKS_H

#ifdef PATUS_DRIVER_H
#include "patus_gpu_rank.h"
#else
#include "patus_cpu_rank.h"
#endif
#include "patus_rounds.h"

#include <limits.h>

static inline void patus_free_team(patus_team *team)
{
    const bool runs = patus_mpi_runs();
    for (int i = 0; i < PATUS_EXCHANGES; i++)
        patus_free_exchange(&team->exchanges[i], runs);
    if (runs && team->window != MPI_WIN_NULL) {
        MPI_Win_free(&team->window);
        MPI_Group_free(&team->neighbours);
    }
    if (runs) {
        MPI_Op_free(&team->total_op);
        MPI_Type_free(&team->total_type);
        MPI_Comm_free(&team->comm);
    }
    patus_rank_leave(team);
    patus_free_cuts(&team->cuts);
    free(team->mailboxes[PATUS_INCOMING]);
    free(team->mailboxes[PATUS_OUTGOING]);
    free(team->rank_at);
    free(team);
}

/* Leaves a plan that is only fit to be freed. Either may be NULL: the plan, or its team. */
static inline void patus_leave_team(patus_plan *plan)
{
    if (plan && plan->team) {
        plan->kernel = plan->team->cuts.kernel;
        patus_free_team(plan->team);
        plan->team = NULL;
    }
}

/* The grouping that a plan's steps have: a GPU's time tiles take the stages as written. */
static inline int patus_grouping_of(const patus_plan *plan)
{
#ifdef PATUS_DRIVER_H
    if (patus_shape_of(plan).depth)
        return 0;
#endif
    return plan->config[PATUS_GROUPING];
}

/* Whether some rank options are the caller's own. Those that are still the tuned ones give way if they do not fit. */
static inline bool patus_insists_on(const patus_plan *plan, patus_rank_option first, int count)
{
    return memcmp(patus_rank_options(plan->kernel, plan->config) + first,
                  patus_rank_options(plan->kernel, plan->kernel->config) + first, (size_t)count * sizeof(int)) != 0;
}

/* Ranks of different kernels have ballots of different lengths, so they compare those first. */
static inline patus_status patus_agree_on_plan(MPI_Comm comm, const patus_kernel *kernel, const patus_plan *plan,
                                               patus_status status, bool has_share)
{
    patus_ballot ballot = {0, {0}, {0}};
    patus_cast(&ballot, kernel->distribution->identity);
    if ((status = patus_agree(comm, status, &ballot)) != PATUS_OK)
        return status;
    if (patus_first_dissent(&ballot, 1) == 0)
        return patus_note_problem(PATUS_RANKS_DISAGREE, "the ranks have kernels of different stencils or targets");
    const int *options = patus_rank_options(kernel, plan->config);
    ballot.count = 0;
    for (int i = 0; i < kernel->size_count; i++)
        patus_cast(&ballot, (long)plan->sizes[i]);
    patus_cast(&ballot, has_share);
    patus_cast(&ballot, patus_grouping_of(plan));
    patus_cast(&ballot, patus_insists_on(plan, PATUS_HALO, 1) + 2 * patus_insists_on(plan, PATUS_RANKS, kernel->axes));
    for (int i = 0; i < PATUS_RANKS + kernel->axes; i++) {
        patus_cast(&ballot, options[i]);
        if (options[i] > (i == PATUS_HALO ? PATUS_DEEPEST_HALO : i < PATUS_RANKS ? 1 : PATUS_MOST_RANKS))
            status = patus_note_problem(PATUS_BAD_CONFIG, NULL);
    }
    if ((status = patus_agree(comm, status, &ballot)) != PATUS_OK)
        return status;
    const int dissent = patus_first_dissent(&ballot, ballot.count);
    if (dissent >= kernel->size_count)
        return patus_note_problem(PATUS_RANKS_DISAGREE,
                                  dissent == kernel->size_count
                                      ? "some ranks give a share of their own, and some do not"
                                      : "the ranks disagree on `grouping`, or on a tuning value for MPI");
    if (dissent >= 0)
        snprintf(patus_team_problem, sizeof patus_team_problem,
                 "the ranks disagree on the size '%.200s': it is %ld on one, and %ld on another",
                 kernel->distribution->size_names[dissent], ballot.least[dissent], ballot.most[dissent]);
    return dissent < 0 ? PATUS_OK : PATUS_RANKS_DISAGREE;
}

static inline patus_status patus_gather_shares(patus_team *team, const patus_mpi_share *share, int size)
{
    patus_box own = team->boxes[0], *shares = PATUS_LIST(patus_box, size);
    for (int axis = 0; axis < team->cuts.kernel->axes; axis++) {
        own.low[axis] = share->low[axis];
        own.end[axis] = patus_lesser(share->high[axis], PATUS_FAR) + 1;
    }
    MPI_Allgather(&own, 2 * PATUS_MAX_AXES, MPI_LONG, shares, 2 * PATUS_MAX_AXES, MPI_LONG, team->comm);
    const patus_status status = patus_take_shares(&team->cuts, shares, size, team->rank_at);
    free(shares);
    return status;
}

/* Each rank comes to the same cuts, or to the same refusal. */
static inline patus_status patus_cut_domain(patus_team *team, const patus_plan *plan, const patus_mpi_share *share)
{
    static const int any[PATUS_MAX_AXES] = {0};
    const int *options = patus_rank_options(plan->kernel, plan->config);
    patus_cuts *cuts = &team->cuts;
    patus_status status = PATUS_OK;
    int rank, size;
    MPI_Comm_rank(team->comm, &rank);
    MPI_Comm_size(team->comm, &size);
    memcpy(team->boxes, plan->boxes, sizeof team->boxes);
    cuts->boxes = team->boxes;
    cuts->grouping = patus_grouping_of(plan);
    team->rank_at = PATUS_LIST(int, size);
    for (int i = 0; i < size; i++)
        team->rank_at[i] = i;
    for (int attempt = 0; attempt < 2; attempt++) {
        status = share ? patus_gather_shares(team, share, size)
                       : patus_choose_ranks(cuts, size, attempt ? any : options + PATUS_RANKS);
        if (status == PATUS_OK && (status = patus_choose_halo(cuts, options[PATUS_HALO])) != PATUS_OK &&
            !patus_insists_on(plan, PATUS_HALO, 1))
            status = patus_choose_halo(cuts, 0);
        if (status == PATUS_OK || share || patus_insists_on(plan, PATUS_RANKS, plan->kernel->axes))
            break;
    }
    for (int number = 0; number < size && status == PATUS_OK; number++)
        if (team->rank_at[number] == rank)
            team->place = patus_place_numbered(cuts, number);
    return patus_note_problem(status, cuts->problem);
}

/* Pages that no exchange uses are never touched. Those that every run does are touched now. */
static inline patus_status patus_make_mailboxes(patus_team *team, bool packs)
{
    for (int direction = 0; direction < 2; direction++) {
        long usual = 0, longest = 0, *bytes = &team->mail_bytes[direction];
        for (int occasion = 0; occasion < PATUS_OCCASIONS; occasion++) {
            patus_mail mail = patus_list_mail(&team->cuts, &team->place, (patus_occasion)occasion, &team->cuts.round,
                                              direction == PATUS_OUTGOING);
            *bytes = patus_greater(*bytes, patus_greater(mail.bytes, sizeof(int)));
            usual = occasion == PATUS_FIRST_ROUND ? mail.bytes : usual;
            for (int i = 0; i < mail.message_count; i++)
                longest = patus_greater(longest, mail.messages[i].bytes);
            patus_free_mail(&mail);
        }
        if (longest / (long)sizeof(int) > INT_MAX)
            return patus_note_problem(PATUS_BAD_SIZE,
                                      "a message would be over 8 GiB; use more ranks, or a smaller halo");
        if (!(team->mailboxes[direction] = (char *)malloc((size_t)*bytes)))
            return patus_note_problem(PATUS_NO_MEMORY, NULL);
        if (packs && !(direction == PATUS_INCOMING && team->window != MPI_WIN_NULL))
            memset(team->mailboxes[direction], 1, (size_t)usual);
    }
    return PATUS_OK;
}

/* The first round's mail is the longest, and goes to all who ever get any. */
static inline patus_status patus_make_window(patus_team *team)
{
    int peers[2 * PATUS_MOST_WAYS], count = 0;
    long bytes = 0;
    for (int direction = 0; direction < 2; direction++) {
        patus_mail mail = patus_list_mail(&team->cuts, &team->place, PATUS_FIRST_ROUND, &team->cuts.round,
                                          direction == PATUS_OUTGOING);
        bytes = direction == PATUS_INCOMING ? mail.bytes : bytes;
        for (int i = 0; i < mail.message_count; i++) {
            int known = 0;
            for (peers[count] = patus_peer_of(team, &mail.messages[i]); peers[known] != peers[count];)
                known++;
            count += known == count;
        }
        patus_free_mail(&mail);
    }
    MPI_Comm_set_errhandler(team->comm, MPI_ERRORS_RETURN);
    const int error = MPI_Win_allocate(patus_round_up(bytes + 1, PATUS_LINE), 1, MPI_INFO_NULL, team->comm,
                                       &team->window_memory, &team->window);
    MPI_Comm_set_errhandler(team->comm, MPI_ERRORS_ARE_FATAL);
    const patus_status status =
        patus_agree(team->comm,
                    patus_note_problem(error == MPI_SUCCESS ? PATUS_OK : PATUS_MPI_FAILED,
                                       "MPI cannot make a window for these ranks; use one_sided=0"),
                    NULL);
    if (status != PATUS_OK) {
        team->window = MPI_WIN_NULL; /* it takes all ranks to free one */
        return status;
    }
    MPI_Group all;
    MPI_Comm_group(team->comm, &all);
    MPI_Group_incl(all, count, peers, &team->neighbours);
    MPI_Group_free(&all);
    memset(team->window_memory, 1, (size_t)bytes);
    return PATUS_OK;
}

/* From here on, a plan's domain is its share, and its extents are those of the rank's own arrays. */
static inline void patus_localise(patus_plan *plan, patus_team *team)
{
    const patus_cuts *cuts = &team->cuts;
    team->local = *plan->kernel;
    for (int axis = 0; axis < PATUS_AXES; axis++)
        team->local.periodic[axis] &= !(cuts->cut >> axis & 1);
    plan->kernel = &team->local;
    plan->team = team;
    if (!cuts->cut)
        return;
    plan->boxes[0] = patus_share_at(cuts, &team->place);
    for (int grid = 0; grid < plan->kernel->grid_count; grid++) {
        const patus_layout common = patus_common_layout(cuts, grid);
        plan->boxes[1 + grid] = patus_extents_at(cuts, &team->place, grid);
        memcpy(team->pitches[grid], common.pitch, sizeof common.pitch);
    }
    plan->pitches = cuts->starts[0] ? NULL : team->pitches[0];
    plan->run = patus_team_run;
}

/* `status` is that of making the plan, which is not used unless that is PATUS_OK on all ranks. */
static inline patus_status patus_join_team(patus_plan *plan, patus_status status, const patus_kernel *kernel,
                                           MPI_Comm comm, const patus_mpi_share *share)
{
    if (!patus_is_usable(comm))
        return PATUS_MPI_FAILED;
    patus_team *team = PATUS_LIST(patus_team, 0);
    team->cuts.kernel = kernel;
    team->window = MPI_WIN_NULL;
    if (MPI_Comm_dup(comm, &team->comm) != MPI_SUCCESS) {
        free(team);
        return patus_note_problem(PATUS_MPI_FAILED, "MPI cannot duplicate the communicator");
    }
    MPI_Comm_set_errhandler(team->comm, MPI_ERRORS_ARE_FATAL);
    MPI_Type_contiguous((int)(sizeof(patus_subtotal) / sizeof(double)), MPI_DOUBLE, &team->total_type);
    MPI_Type_commit(&team->total_type);
    MPI_Op_create(patus_add_subtotals, false, &team->total_op);
    status = patus_agree_on_plan(team->comm, kernel, plan, status, share);
    status = status == PATUS_OK ? patus_cut_domain(team, plan, share) : status;
    if (status == PATUS_OK && team->cuts.cut && patus_rank_options(kernel, plan->config)[PATUS_ONE_SIDED])
        status = patus_make_window(team);
    if (status == PATUS_OK)
        status = patus_agree(team->comm, patus_make_mailboxes(team, !patus_has_datatypes(plan)), NULL);
    if (status == PATUS_OK)
        patus_localise(plan, team);
    else
        patus_free_team(team);
    return status;
}

static inline void patus_mpi_destroy(patus_plan *plan)
{
    patus_leave_team(plan);
#ifdef PATUS_DRIVER_H
    patus_gpu_destroy(plan);
#else
    free(plan);
#endif
}

static inline patus_status patus_mpi_create(void *created, const patus_kernel *kernel, const void *sizes,
                                            const void *config, MPI_Comm comm, const patus_mpi_share *share,
                                            void *stream)
{
    patus_plan *plan = NULL;
    patus_team_problem[0] = 0;
    patus_status status = patus_note_problem(patus_create(created ? &plan : NULL, kernel, sizes, config), NULL);
    status = patus_join_team(plan, status, kernel, comm, share);
#ifdef PATUS_DRIVER_H
    patus_device_problem[0] = 0;
    if (status == PATUS_OK)
        status = patus_agree(plan->team->comm,
                             patus_note_problem(patus_make_program(plan, stream), patus_device_problem), NULL);
#endif
    (void)stream;
    if (status != PATUS_OK) {
        patus_mpi_destroy(plan);
        plan = NULL;
    }
    if (created)
        memcpy(created, &plan, sizeof(void *));
    return status;
}

/* A plan that is not distributed has the whole domain. */
static inline patus_mpi_share patus_share_of(const patus_plan *plan)
{
    patus_mpi_share share;
    for (int axis = 0; axis < PATUS_MAX_AXES; axis++) {
        share.low[axis] = plan->boxes[0].low[axis];
        share.high[axis] = plan->boxes[0].end[axis] - 1;
        share.ranks[axis] = plan->team ? plan->team->cuts.ranks.at[axis] : 1;
        share.place[axis] = plan->team ? plan->team->place.at[axis] : 0;
    }
    share.halo = plan->team ? plan->team->cuts.halo : 0;
    return share;
}

#endif
