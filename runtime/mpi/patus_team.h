/* Part of the patus runtime: the ranks of a distributed plan, and how they come to one answer. */
#ifndef PATUS_TEAM_H
#define PATUS_TEAM_H

#include "patus_call.h"
#include "patus_choice.h"
#include "patus_mail.h"
#include "patus_mpi.h"

typedef enum { PATUS_INCOMING, PATUS_OUTGOING } patus_direction;

/* An exchange that is ready to start. Arrays by direction have patus_direction as their index. */
typedef struct {
    struct {
        long occasion, steps;
        void *buffers[PATUS_BUFFERS]; /* these and the pitches only if it has datatypes */
        long pitches[PATUS_GRIDS][PATUS_MAX_AXES];
    } key;
    patus_mail mail[2];
    bool one_sided, typed[2];
    MPI_Datatype *types;   /* by message, the incoming first */
    MPI_Request *requests; /* likewise */
    MPI_Aint *targets;     /* by outgoing message: its place in the receiver's window */
} patus_exchange;

enum { PATUS_EXCHANGES = 16 };

typedef struct patus_team {
    MPI_Comm comm; /* a duplicate of the caller's, on which a failure ends the job */
    int *rank_at;  /* by the number of a place */
    patus_place place;
    patus_cuts cuts;
    patus_box boxes[1 + PATUS_GRIDS];
    patus_kernel local; /* the kernel as one rank sees it: an axis that is cut does not wrap */
    long pitches[PATUS_GRIDS][PATUS_MAX_AXES];

    long mail_bytes[2];
    char *mailboxes[2];
    void *device_mailboxes[2];
    bool direct; /* MPI takes the mailboxes on the device */
    MPI_Win window;
    char *window_memory;
    MPI_Group neighbours;
    bool exposed; /* the neighbours may put into the window */
    MPI_Datatype total_type;
    MPI_Op total_op;

    patus_exchange exchanges[PATUS_EXCHANGES]; /* the latest, since levels rotate and the last round may be short */
    int next_exchange;
    patus_exchange *travelling;
    double until_nudge; /* the points to compute before MPI is called again */
} patus_team;

/* What the calling thread's last failure was. It is the same on all ranks. */
static __thread char patus_team_problem[512];

static inline patus_status patus_note_problem(patus_status status, const char *problem)
{
    if (status != PATUS_OK)
        snprintf(patus_team_problem, sizeof patus_team_problem, "%.480s",
                 problem && *problem ? problem : patus_status_text(status));
    return status;
}

static inline bool patus_mpi_runs(void)
{
    int begun, ended;
    MPI_Initialized(&begun);
    MPI_Finalized(&ended);
    return begun && !ended;
}

static inline MPI_Comm patus_comm_of(int handle)
{
    return patus_mpi_runs() ? MPI_Comm_f2c((MPI_Fint)handle) : MPI_COMM_NULL;
}

static inline bool patus_is_usable(MPI_Comm comm)
{
    int between_groups = true;
    if (patus_mpi_runs() && comm != MPI_COMM_NULL)
        MPI_Comm_test_inter(comm, &between_groups);
    return !patus_note_problem(between_groups ? PATUS_MPI_FAILED : PATUS_OK,
                               "MPI is not running, or the communicator is null or joins two groups");
}

/* Numbers that each rank has, of which all learn the least and the most. */
enum { PATUS_BALLOT = 16 + PATUS_SIZES + PATUS_FIELDS };
typedef struct {
    int count;
    long least[PATUS_BALLOT], most[PATUS_BALLOT];
} patus_ballot;

static inline void patus_cast(patus_ballot *ballot, long value)
{
    ballot->least[ballot->count] = ballot->most[ballot->count] = value;
    ballot->count++;
}

/* The first of some numbers on which the ranks differ, or -1. */
static inline int patus_first_dissent(const patus_ballot *ballot, int count)
{
    for (int i = 0; i < count; i++)
        if (ballot->least[i] != ballot->most[i])
            return i;
    return -1;
}

/* Counts a ballot, which may be NULL. If any rank has failed, all get the status and the problem of the first. */
static inline patus_status patus_agree(MPI_Comm comm, patus_status status, patus_ballot *ballot)
{
    long words[2 + 2 * PATUS_BALLOT];
    int rank, size, count = ballot ? ballot->count : 0, code = status;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    words[0] = status == PATUS_OK ? 0 : size - rank;
    words[1] = status == PATUS_OK;
    for (int i = 0; i < count; i++) {
        words[2 + 2 * i] = ~ballot->least[i];
        words[3 + 2 * i] = ballot->most[i];
    }
    MPI_Allreduce(MPI_IN_PLACE, words, 2 + 2 * count, MPI_LONG, MPI_MAX, comm);
    for (int i = 0; i < count; i++) {
        ballot->least[i] = ~words[2 + 2 * i];
        ballot->most[i] = words[3 + 2 * i];
    }
    if (!words[0])
        return PATUS_OK;
    const int first = size - (int)words[0];
    const size_t length = strlen(patus_team_problem);
    if (words[1])
        snprintf(patus_team_problem + length, sizeof patus_team_problem - length, " (on rank %d)", first);
    MPI_Bcast(&code, 1, MPI_INT, first, comm);
    MPI_Bcast(patus_team_problem, (int)sizeof patus_team_problem, MPI_CHAR, first, comm);
    return (patus_status)code;
}

typedef struct {
    patus_total total;
    double reducer;
} patus_subtotal;

static inline void patus_add_subtotals(void *parts, void *sums, int *count, MPI_Datatype *type)
{
    const patus_subtotal *part = (const patus_subtotal *)parts;
    (void)type;
    for (int i = 0; i < *count; i++)
        patus_reduce((patus_reducer)(int)part[i].reducer, &((patus_subtotal *)sums)[i].total, part[i].total);
}

/* One rank rounds the totals for all, since MPI_Allreduce need not give each the same bits, and all must stop at once.
 */
static inline void patus_combine_ranks(const patus_team *team, const patus_total *totals, double *results)
{
    const int count = team->local.result_count;
    patus_subtotal parts[PATUS_RESULTS], sums[PATUS_RESULTS];
    for (int i = 0; i < count; i++) {
        const patus_subtotal part = {totals[i], (double)team->local.reducers[i]};
        sums[i] = parts[i] = part;
    }
    MPI_Reduce(parts, sums, count, team->total_type, team->total_op, 0, team->comm);
    for (int i = 0; i < count; i++)
        results[i] = patus_total_value(sums[i].total);
    MPI_Bcast(results, count, MPI_DOUBLE, 0, team->comm);
}

#endif
