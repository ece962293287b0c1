/* Runs a search. Whatever the method, the driver owns the budget, the memo, the journal and the best so far. */
#pragma once

#include <signal.h>

#include "tuner/clock.h"
#include "tuner/journal.h"
#include "tuner/search/budget.h"
#include "tuner/search/method.h"
#include "tuner/search/space.h"

#define SEARCH_ERROR g_quark_from_static_string("patus-search-error")
typedef enum { SEARCH_ERROR_EMPTY_SPACE, SEARCH_ERROR_ALL_FAILED, SEARCH_ERROR_NO_TRIAL } SearchError;

enum { SEARCH_MAX_BATCH = 64 };

typedef struct {
    int trials, failed_trials;
    double seconds;
    double fraction;  /* of the budget, from 0 to 1 */
    const int *best;  /* the best config so far, or NULL */
    double best_cost; /* INFINITY while there is none */
    bool retiming;    /* the search is over and the finalists are being re-timed */
} SearchProgress;

/* What the caller supplies. Only `measure` is required. A callback that gets a `time_limit` (seconds, maybe
 * INFINITY) must return by then, and fails by returning false with the reason in `error`. */
typedef struct {
    /* Finds a config's cost: lower is better, and one that is not finite is a failure. A candidate that is
     * clearly worse than `best_cost` (INFINITY at first) may stop early and give an estimate. */
    bool (*measure)(const int *config, double time_limit, double best_cost, double *cost, void *data, GError **error);
    /* Checks a config's results; none can win without passing. */
    bool (*validate)(const int *config, double time_limit, void *data, GError **error);
    /* Re-times a finalist, in the units of `measure`. The best few and the start point take turns, in at most the last
     * fifth of a time budget; these runs do not count as trials. A lone finalist is not re-timed. */
    bool (*measure_final)(const int *config, double time_limit, double *cost, void *data, GError **error);
    /* Is told of up to `batch` configs that are about to be measured, so that it can compile them side by side. This is
     * a hint: a config may be measured unannounced, or announced and never measured, and `measure` reports failures. */
    void (*prepare)(const int *const *configs, int count, double time_limit, void *data);
    int batch; /* more than SEARCH_MAX_BATCH counts as that */
    /* Is told of every trial and every re-timing. */
    void (*progress)(const SearchProgress *progress, void *data);
    void *data;
} SearchCallbacks;

/* Every field may be left zero. */
typedef struct {
    const Method *method; /* NULL for `auto` */
    Budget budget;        /* for this run: resumed trials are free */
    double start_time;    /* the clock_now() from which the budget counts; zero for now */
    double trial_seconds; /* when a trial counts as hung; zero to derive it from the first good trial */
    guint32 seed;
    Journal *journal;                  /* replayed first, then extended */
    const volatile sig_atomic_t *stop; /* once non-zero, the search ends with the best so far */
} SearchSettings;

typedef struct {
    int winner[SPACE_MAX_PARAMETERS]; /* a config */
    double cost;
    double start_cost; /* measured the same way as `cost`; NAN if the start point failed */
    bool retimed;      /* both costs come from `measure_final` */
    bool interrupted;
    int trials, failed_trials; /* resumed ones included */
    int resumed_trials;
    double seconds;      /* since `start_time` */
    char *first_failure; /* its reason, or NULL */
} SearchOutcome;

/* Searches, beginning with the start point. Fails if no trial succeeded, quoting the first failure.
 * Either way it fills `outcome`, which the caller clears. */
bool search_run(const Space *space, const SearchSettings *settings, const SearchCallbacks *callbacks,
                SearchOutcome *outcome, GError **error);

/* Frees what an outcome holds. */
void search_outcome_clear(SearchOutcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SearchOutcome, search_outcome_clear)
