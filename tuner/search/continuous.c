/* The methods that NLopt provides. They search a real box, in which index i owns the interval from i to i + 1. */
#include <math.h>
#include <nlopt.h>

#include "tuner/search/search.h"

enum {
    IDLE_LIMIT = 400,        /* evaluations in a row without a new trial, after which a method counts as converged */
    EVALUATION_LIMIT = 3000, /* before a restart, since DIRECT keeps a rectangle for each */
    POPULATION = 8,          /* NLopt's default would spend a whole budget on the first generation */
};

/* NLopt needs a finite cost for a point that is invalid or fails, with room to add several up. */
static const double PENALTY = 1e100;

typedef struct {
    Search *search;
    nlopt_opt optimiser;
    int idle;
} Objective;

static double evaluate(unsigned dimensions, const double *position, double *gradient G_GNUC_UNUSED, void *data)
{
    Objective *objective = data;
    Search *search = objective->search;
    Point point = search->origin;
    for (unsigned i = 0; i < dimensions; i++)
        point.at[search->axes[i]] = (int)fmin(fmax(position[i], 0), search_extent(search, search->axes[i]) - 1);
    objective->idle = search_is_fresh(search, &point) ? 0 : objective->idle + 1;
    double cost = search_cost(search, &point);
    if (objective->idle >= IDLE_LIMIT || search_over(search))
        nlopt_force_stop(objective->optimiser);
    return fmin(cost, PENALTY);
}

/* Runs an algorithm in the box that reaches from `from` by `reach` times each extent. */
static void minimise(Search *search, nlopt_algorithm algorithm, const Point *from, double reach)
{
    double position[SPACE_MAX_PARAMETERS] = {0}, step[SPACE_MAX_PARAMETERS] = {0};
    double lower[SPACE_MAX_PARAMETERS] = {0}, upper[SPACE_MAX_PARAMETERS] = {0};
    for (int i = 0; i < search->axis_count; i++) {
        double extent = search_extent(search, search->axes[i]);
        position[i] = from->at[search->axes[i]] + 0.5;
        lower[i] = fmax(position[i] - reach * extent, 0);
        upper[i] = fmin(position[i] + reach * extent, extent);
        /* At least one index, and inwards: a step that a bound cuts short would round to the same point. */
        step[i] = copysign(fmax(extent / 4, 1), extent / 2 - position[i]);
    }
    Objective objective = {.search = search, .optimiser = nlopt_create(algorithm, search->axis_count)};
    nlopt_srand(g_rand_int(search->random));
    nlopt_set_min_objective(objective.optimiser, evaluate, &objective);
    nlopt_set_lower_bounds(objective.optimiser, lower);
    nlopt_set_upper_bounds(objective.optimiser, upper);
    nlopt_set_initial_step(objective.optimiser, step);
    nlopt_set_maxeval(objective.optimiser, EVALUATION_LIMIT);
    nlopt_set_population(objective.optimiser, POPULATION);
    if (algorithm == NLOPT_LN_NELDERMEAD || algorithm == NLOPT_LN_SBPLX)
        nlopt_set_xtol_abs1(objective.optimiser, 0.1);
    /* The verdict does not matter: the driver has every trial, and restarts a method however it ends. */
    double cost;
    nlopt_optimize(objective.optimiser, position, &cost);
    nlopt_destroy(objective.optimiser);
}

void search_nelder_mead(Search *search, Point from)
{
    minimise(search, NLOPT_LN_NELDERMEAD, &from, 1);
}

void search_subplex(Search *search, Point from)
{
    minimise(search, NLOPT_LN_SBPLX, &from, 1);
}

/* DIRECT ignores its start and would repeat itself, so a restart gets a smaller box. */
void search_direct(Search *search, Point from)
{
    minimise(search, NLOPT_GN_DIRECT_L, &from, search->restarts == 0 ? 1 : 0.3);
}

void search_genetic(Search *search, Point from)
{
    minimise(search, NLOPT_GN_ESCH, &from, 1);
}
