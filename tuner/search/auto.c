/* The default method: Bayesian optimisation that grows outwards from the start point. It proposes variations of
 * the best trials, and tries the one from which a model of all trials so far expects the most. */
#include <math.h>
#include <stdlib.h>

#include "tuner/search/surrogate.h"

enum {
    PROPOSALS = 200,
    PARENTS = 5,
    TRIALS_BEFORE_ADAPTING = 8,
    TRIALS_FOR_EACH_EXTRA = 100, /* a long search takes several proposals from one fit, to keep fitting cheap */
};

/* The start is usually a good guess, so the search begins near it and trusts its model. Later it doubts the model more
 * and more, since staying in one valley is then the greater risk. Both go by the trials for each axis. */
static const double DISTANCE_PENALTY = 0.7, PENALTY_HALVED_AFTER = 1.5;
static const double FIRST_BOLDNESS = 0.7, BOLDNESS_GROWTH = 0.6, BOLDEST_AFTER = 10;

typedef struct {
    Point point;
    double promise;
} Proposal;

/* Mostly a short step, sometimes a jump to any value or to an end, where many an optimum lies. */
static void vary_axis(Search *search, Point *point, int axis)
{
    int extent = search_extent(search, axis);
    if (g_rand_int_range(search->random, 0, 3) == 0) {
        bool to_an_end = g_rand_int_range(search->random, 0, 3) == 0;
        point->at[axis] =
            to_an_end ? g_rand_boolean(search->random) * (extent - 1) : g_rand_int_range(search->random, 0, extent);
        return;
    }
    int step = (int)pow(fmax(extent / 4.0, 2.5), g_rand_double(search->random));
    int index = point->at[axis] + (g_rand_boolean(search->random) ? step : -step);
    point->at[axis] = CLAMP(index, 0, extent - 1);
}

/* Changes up to three axes at once, so that the search can follow a ridge that no single axis runs along. */
static Point vary(Search *search, const Point *parent)
{
    Point point = search_project(search, parent);
    for (int changes = g_rand_int_range(search->random, 1, 4); changes > 0; changes--)
        vary_axis(search, &point, search->axes[g_rand_int_range(search->random, 0, search->axis_count)]);
    return point;
}

/* Points far from every trial look promising to a model that knows little, so they come only later. */
static Point propose(Search *search, const GPtrArray *ranked)
{
    if ((int)ranked->len > 3 * search->axis_count && g_rand_int_range(search->random, 0, 5) == 0)
        return search_random_point(search);
    int rank = g_rand_boolean(search->random) ? 0 : g_rand_int_range(search->random, 0, MIN(ranked->len, PARENTS));
    return vary(search, &((const Trial *)ranked->pdata[rank])->point);
}

static int compare_promise(const void *a, const void *b)
{
    double left = ((const Proposal *)a)->promise, right = ((const Proposal *)b)->promise;
    return (left < right) - (left > right);
}

static double distance(const Search *search, const Point *a, const Point *b)
{
    double sum = 0;
    for (int i = 0; i < search->axis_count; i++) {
        int axis = search->axes[i];
        sum += abs(a->at[axis] - b->at[axis]) / (search_extent(search, axis) + 2.0);
    }
    return sum;
}

/* Puts the most promising first. */
static void sort_proposals(const Search *search, const Surrogate *model, GArray *proposals)
{
    double experience = (double)search->trials->list->len / search->axis_count;
    double boldness = FIRST_BOLDNESS * pow(fmin(experience, BOLDEST_AFTER), BOLDNESS_GROWTH);
    double penalty = DISTANCE_PENALTY / (1 + experience / PENALTY_HALVED_AFTER);
    for (guint i = 0; i < proposals->len; i++) {
        Proposal *proposal = &g_array_index(proposals, Proposal, i);
        proposal->promise = surrogate_promise(model, &proposal->point, boldness) *
                            exp(-penalty * distance(search, &proposal->point, &search->trials->best->point));
    }
    g_array_sort(proposals, compare_promise);
}

static GArray *fresh_proposals(Search *search, const GPtrArray *ranked)
{
    GArray *proposals = g_array_new(false, false, sizeof(Proposal));
    for (int draw = 0; draw < 4 * PROPOSALS && proposals->len < PROPOSALS; draw++) {
        Proposal proposal = {.point = propose(search, ranked)};
        if (search_is_fresh(search, &proposal.point))
            g_array_append_val(proposals, proposal);
    }
    return proposals;
}

/* Tries the most promising of some fresh points; false if none was found. Those of one batch are chosen in turn, each
 * as if the earlier ones had been tried, or they would all be alike. */
static bool try_proposals(Search *search, Surrogate *model, const GPtrArray *ranked)
{
    g_autoptr(GArray) proposals = fresh_proposals(search, ranked);
    sort_proposals(search, model, proposals);
    int batch = search_batch(search), taken = 0;
    int wanted = batch > 1 ? batch : 1 + (int)ranked->len / TRIALS_FOR_EACH_EXTRA;
    while (taken < wanted && proposals->len > 0) {
        Point point = g_array_index(proposals, Proposal, 0).point;
        g_array_remove_index(proposals, 0);
        if (!search_is_fresh(search, &point))
            continue;
        search_queue(search, &point);
        if (++taken < batch) {
            surrogate_assume(model, &point);
            sort_proposals(search, model, proposals);
        }
    }
    search_flush(search);
    return taken > 0;
}

/* Returning hands over to the driver, which tries a random point: the right step while no trial has succeeded. */
void search_auto(Search *search, Point from G_GNUC_UNUSED)
{
    g_autoptr(Surrogate) model = surrogate_new(search->trials->space);
    guint adapt_at = MAX(search->trials->list->len + 1, TRIALS_BEFORE_ADAPTING);
    while (search->trials->best && !search_over(search)) {
        g_autoptr(GPtrArray) ranked = trials_ranked(search->trials);
        bool adapt = ranked->len >= adapt_at;
        if (adapt)
            adapt_at = ranked->len + 1 + ranked->len / 8;
        surrogate_fit(model, ranked, adapt);
        if (!try_proposals(search, model, ranked))
            return;
    }
}
