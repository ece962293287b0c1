#include "tuner/search/driver.h"

#include <math.h>

#include "tuner/search/finals.h"
#include "tuner/search/search.h"

/* Tries a point even if the search has used up its share, as long as the whole budget allows. */
static Trial *insist_on(Trials *trials, const Point *point)
{
    Trial *trial = trials_find(trials, point);
    return trial || trials_spent(trials) >= 1 ? trial : trials_run(trials, point);
}

/* Each restart begins with a new trial, so the loop ends when the space runs out. */
static void run_method(Search *search, Point from)
{
    for (; search->axis_count > 0 && !search_over(search); search->restarts++) {
        search->trials->settings.method->run(search, from);
        if (search_over(search) || !search_any_fresh(search, &from))
            return;
        search_cost(search, &from);
    }
}

/* The combinations of the exhaustive parameters' values, each of which is a slice of the space. */
typedef struct {
    int axes[SPACE_MAX_PARAMETERS];
    int axis_count;
    double count;
} Slices;

static Slices find_slices(const Space *space)
{
    Slices slices = {.count = 1};
    for (int axis = 0; axis < space->count; axis++) {
        if (space->parameters[axis].exhaustive) {
            slices.axes[slices.axis_count++] = axis;
            slices.count *= space->parameters[axis].count;
        }
    }
    return slices;
}

/* Each slice gets an equal part of what is left; a hair less, so that rounding cannot grant an extra trial. */
static double next_share(const Trials *trials, double slices_left)
{
    double spent = trials_spent(trials);
    return slices_left > 1 ? spent + (1 - spent) / slices_left - 1e-12 : 1;
}

/* Searches every slice, the start point's first.
 * Returns whether there was a valid point, and gives the first one's trial. */
static bool search_slices(Trials *trials, GRand *random, Trial **start)
{
    const Space *space = trials->space;
    Slices slices = find_slices(space);
    Point origin = space->start, from;
    bool any_valid = false;
    do {
        Search search = search_begin(trials, random, &origin, next_share(trials, slices.count));
        if (search_first_point(&search, &from)) {
            Trial *first = insist_on(trials, &from);
            if (!any_valid && !*start)
                *start = first;
            any_valid = true;
            run_method(&search, from);
        }
        space_advance(space, slices.axes, slices.axis_count, &origin);
        slices.count--;
    } while (slices.count > 0 && trials_spent(trials) < 1);
    return any_valid;
}

static void explain_no_winner(const Trials *trials, bool any_valid, GError **error)
{
    if (trials_interrupted(trials))
        g_set_error_literal(error, SEARCH_ERROR, SEARCH_ERROR_NO_TRIAL, "interrupted before any trial succeeded");
    else if (trials->first_failure)
        g_set_error(error, SEARCH_ERROR, SEARCH_ERROR_ALL_FAILED, "every trial failed (%d in all); the first: %s",
                    trials->failed, trials->first_failure);
    else if (!any_valid)
        g_set_error_literal(error, SEARCH_ERROR, SEARCH_ERROR_EMPTY_SPACE, "no configuration meets the constraints");
    else
        g_set_error_literal(error, SEARCH_ERROR, SEARCH_ERROR_NO_TRIAL, "the budget ran out before a trial finished");
}

bool search_run(const Space *space, const SearchSettings *settings, const SearchCallbacks *callbacks,
                SearchOutcome *outcome, GError **error)
{
    Trials trials;
    trials_init(&trials, space, settings, callbacks);
    g_autoptr(GRand) random = g_rand_new_with_seed(settings->seed);
    Trial *start = NULL;
    bool any_valid = search_slices(&trials, random, &start);
    if (finals_return_spare_time(&trials))
        search_slices(&trials, random, &start);

    *outcome = (SearchOutcome){.cost = NAN, .start_cost = NAN};
    finals_decide(&trials, start, outcome);
    outcome->interrupted = trials_interrupted(&trials);
    outcome->trials = (int)trials.list->len;
    outcome->failed_trials = trials.failed;
    outcome->resumed_trials = trials.resumed;
    outcome->seconds = clock_now() - trials.settings.start_time;
    outcome->first_failure = g_strdup(trials.first_failure);

    bool found = trials.best != NULL;
    if (found)
        space_config(space, &trials.best->point, outcome->winner);
    else
        explain_no_winner(&trials, any_valid, error);
    trials_clear(&trials);
    return found;
}

void search_outcome_clear(SearchOutcome *outcome)
{
    g_clear_pointer(&outcome->first_failure, g_free);
}
