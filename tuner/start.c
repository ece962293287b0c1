#include "tuner/start.h"

#include "tuner/cache_model.h"
#include "tuner/gpu_model.h"

#include <math.h>

typedef struct {
    const Space *space;
    const Problem *problem;
    const CacheModel *cache_model; /* NULL on a GPU */
    Point point;
    double cost;
} Descent;

/* Counts through the space from its first point, as far as is quick. */
static bool find_valid_point(Space *space)
{
    int axes[SPACE_MAX_PARAMETERS];
    for (int i = 0; i < space->count; i++)
        axes[i] = i;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Point counted = {{0}};
    for (int tries = 0; tries < 100000 && !space_allows(space, &space->start); tries++) {
        space->start = counted;
        if (tries % 2 == 0 && !space_allows(space, &counted) && !space_advance(space, axes, space->count, &counted))
            return false;
        for (int i = 0; i < space->count && tries % 2; i++)
            space->start.at[i] = g_rand_int_range(random, 0, space->parameters[i].count);
    }
    return space_allows(space, &space->start);
}

static bool try_point(Descent *descent, const Point *point)
{
    int config[SPACE_MAX_PARAMETERS];
    if (!space_allows(descent->space, point))
        return false;
    space_config(descent->space, point, config);
    const double cost = descent->cache_model ? cache_model_cost(descent->cache_model, config)
                                             : gpu_cost(descent->problem, config).cycles;
    if (!(cost < descent->cost * 0.9999))
        return false;
    descent->point = *point;
    descent->cost = cost;
    return true;
}

/* One parameter at a time from the `first` on, looking at no more than a few dozen of its values. */
static bool move_singly(Descent *descent, int first)
{
    bool improved = false;
    for (int i = descent->space->count; i-- > first;) {
        Point point = descent->point;
        for (point.at[i] = 0; point.at[i] < descent->space->parameters[i].count; point.at[i] += 1 + point.at[i] / 16)
            improved |= try_point(descent, &point);
    }
    return improved;
}

/* One parameter up and another down. */
static bool trade(Descent *descent)
{
    const int count = descent->space->count;
    bool improved = false;
    for (int pair = 0; pair < count * count; pair++)
        for (int down = 1; down <= 3 && descent->point.at[pair % count] >= down; down++) {
            Point point = descent->point;
            point.at[pair / count]++;
            point.at[pair % count] -= down;
            improved |= try_point(descent, &point);
        }
    return improved;
}

/* Parameters are tied together, by a GPU's limits and by the sizes of caches, so that one at a time gets stuck. So they
 * also trade, and the first values of the first parameter, which is the depth in the defaults, each get a descent. */
bool choose_start(Space *space, const Problem *problem)
{
    if (!find_valid_point(space))
        return false;
    Descent best = {space, problem, problem->kernel->mapping ? NULL : cache_model_new(problem), space->start, INFINITY};
    try_point(&best, &space->start);
    while (move_singly(&best, 0) || trade(&best))
        continue;
    for (int first = 0; first < MIN(space->parameters[0].count, 16); first++) {
        Descent descent = best;
        descent.cost = INFINITY;
        descent.point.at[0] = first;
        while (move_singly(&descent, 1) || trade(&descent))
            continue;
        best = descent.cost < best.cost ? descent : best;
    }
    space->start = best.point;
    return true;
}
