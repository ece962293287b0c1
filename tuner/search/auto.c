/* The default method: Bayesian optimisation that grows outwards from the start point. It proposes variations of
 * the best trials, and tries the one from which a model of all trials so far expects the most. */
#include <math.h>

#include "tuner/search/surrogate.h"

enum {
    PROPOSALS = 200,
    PARENTS = 5,
    TRIALS_BEFORE_ADAPTING = 8,
    TRIALS_FOR_EACH_EXTRA = 100, /* a long search takes several proposals from one fit, to keep fitting cheap */
};

typedef struct {
    Point point;
    double promise;
} Proposal;

/* Mostly a short step, sometimes a jump to any value. */
static void vary_axis(Search *search, Point *point, int axis)
{
    int extent = search_extent(search, axis);
    if (g_rand_int_range(search->random, 0, 3) == 0) {
        point->at[axis] = g_rand_int_range(search->random, 0, extent);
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

/* Tries the most promising of some fresh points; false if none was found. */
static bool try_proposals(Search *search, const Surrogate *model, const GPtrArray *ranked)
{
    g_autoptr(GArray) proposals = g_array_new(false, false, sizeof(Proposal));
    for (int draw = 0; draw < 4 * PROPOSALS && proposals->len < PROPOSALS; draw++) {
        Proposal proposal = {.point = propose(search, ranked)};
        if (search_is_fresh(search, &proposal.point)) {
            proposal.promise = surrogate_promise(model, &proposal.point);
            g_array_append_val(proposals, proposal);
        }
    }
    g_array_sort(proposals, compare_promise);
    int wanted = MAX(search_batch(search), 1 + (int)ranked->len / TRIALS_FOR_EACH_EXTRA);
    for (guint i = 0; i < proposals->len && wanted > 0; i++) {
        const Point *point = &g_array_index(proposals, Proposal, i).point;
        wanted -= search_is_fresh(search, point);
        search_queue(search, point);
    }
    search_flush(search);
    return proposals->len > 0;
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
