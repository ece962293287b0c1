#include "tuner/search/contenders.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/search/surrogate.h"

/* A machine's speed drifts, so the best trial of a slow period may be the best of all. The search is cut into periods,
 * and some places go to those that have no contender yet. */
enum { PERIODS = 8, PLACES_FOR_EACH_WILDCARD = 3 };

enum { RECONSIDERED = 48, ADAPTATIONS = 4 };

/* A trial that costs this much more than the best did not lose to noise, or to drift. */
static const double NOISE_MARGIN = 0.25, DRIFT_MARGIN = 0.5;

typedef struct {
    const Trials *trials;
    GPtrArray *chosen;
    bool represented[PERIODS];
} Choice;

static int period_of(const Choice *choice, const Trial *trial)
{
    return (int)((gint64)trial->number * PERIODS / choice->trials->list->len);
}

static void choose(Choice *choice, Trial *trial)
{
    g_ptr_array_add(choice->chosen, trial);
    choice->represented[period_of(choice, trial)] = true;
}

static Trial *next_contender(const Choice *choice, const GPtrArray *ranked, bool wildcard)
{
    double best = choice->trials->best->cost, threshold = best + (wildcard ? DRIFT_MARGIN : NOISE_MARGIN) * fabs(best);
    for (guint i = 0; i < ranked->len; i++) {
        Trial *trial = ranked->pdata[i];
        if (trial->cost <= threshold && !(wildcard && choice->represented[period_of(choice, trial)]) &&
            !g_ptr_array_find(choice->chosen, trial, NULL))
            return trial;
    }
    return NULL;
}

static int compare_expectations(const void *a, const void *b, void *model)
{
    double left = surrogate_expect(model, &(*(Trial *const *)a)->point);
    double right = surrogate_expect(model, &(*(Trial *const *)b)->point);
    return (left > right) - (left < right);
}

/* The cheapest of many noisy trials are mostly the luckiest. A model also knows how their neighbours did. */
static GPtrArray *rank_by_merit(const Trials *trials)
{
    GPtrArray *ranked = trials_ranked(trials);
    if (ranked->len < RECONSIDERED)
        return ranked;
    g_autoptr(Surrogate) model = surrogate_new(trials->space);
    for (int i = 0; i < ADAPTATIONS; i++)
        surrogate_fit(model, ranked, true);
    qsort_r(ranked->pdata, RECONSIDERED, sizeof(Trial *), compare_expectations, model);
    return ranked;
}

GPtrArray *contenders_choose(const Trials *trials, Trial *start, int most)
{
    Choice choice = {.trials = trials, .chosen = g_ptr_array_new()};
    choose(&choice, trials->best);
    if (start && start != trials->best && isfinite(start->cost))
        g_ptr_array_add(choice.chosen, start);
    g_autoptr(GPtrArray) ranked = rank_by_merit(trials);
    while ((int)choice.chosen->len < most) {
        bool wildcard = choice.chosen->len % PLACES_FOR_EACH_WILDCARD == 1;
        Trial *trial = next_contender(&choice, ranked, wildcard);
        if (!trial)
            trial = next_contender(&choice, ranked, !wildcard);
        if (!trial)
            break;
        choose(&choice, trial);
    }
    return choice.chosen;
}
