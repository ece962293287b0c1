/* What --mpi and --ranks add to a job. */
#pragma once

#include "cli/job.h"

#include <jansson.h>

/* ranks.c */
/* Whether a config can hold the tuning values for MPI beside the strategy's. Reports it if not. */
bool has_room_for_ranks(const Job *job);
/* After a record is read: unpins its process grid and halo, if it was tuned with another number of ranks. */
void forget_other_ranks(Job *job);
/* Before the search space is made: gives the tuning values for MPI that nobody set their defaults, or reports why the
 * domain cannot be shared. */
bool settle_ranks(Job *job);
/* Once the config is final: spells out its process grid and halo, and notes its cuts. */
void adopt_cuts(Job *job);
/* The words that start a harness's ranks, before its program; NULL after an error. */
GPtrArray *launcher_words(const Job *job);
/* The variables that go with them, ending with NULL. */
const char *const *launcher_environment(const Job *job);

/* explain_ranks.c */
/* What `explain` says of the ranks, given its `limit` for one of them. */
json_t *explain_ranks(const Job *job, const json_t *limit);
void print_ranks(const json_t *ranks);
