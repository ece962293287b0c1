#include "tuner/search/surrogate.h"

#include <math.h>

/* A fit takes cubic time, so a long search is modelled by its best trials and a sample of the rest. */
enum { CAPACITY = 128, ALWAYS_KEPT = CAPACITY / 2, ROWS = CAPACITY + SEARCH_MAX_BATCH };

static const double USUAL_NOISE = 0.01;

/* Costs usually stay alike over half of an axis. A short axis is a few steps, not a long one in miniature. */
static const double USUAL_REACH = 0.5, LEAST_USUAL_REACH = 6.4;

/* How much of the variance is a sum of effects of single parameters; the rest is their interaction. */
static const double ADDITIVE_SHARE = 0.1;

/* Even neighbouring values are not quite alike: a tile divides the domain, or a register block spills. */
static const double SMOOTHNESS = 0.99;

/* Trials gather where costs are low, so far from them the model expects a cost this far from their mean to their worst.
 */
static const double PESSIMISM = 0.2;

struct Surrogate {
    int axes[SPACE_MAX_PARAMETERS];
    int axis_count;
    double reaches[SPACE_MAX_PARAMETERS]; /* the steps along an axis over which costs stay alike */
    double usual_reaches[SPACE_MAX_PARAMETERS];
    double noise; /* as a part of the variance */

    int count;
    Point points[ROWS];
    double targets[CAPACITY];  /* transformed costs, less what is expected far from all trials */
    double factor[ROWS][ROWS]; /* L, where L L' is the points' correlation with noise added */
    double whitened[ROWS];     /* the solution of L w = targets */
    double variance;
    double incumbent; /* the lowest prediction at a tried point, which one lucky sample does not set */
};

Surrogate *surrogate_new(const Space *space)
{
    Surrogate *model = g_new0(Surrogate, 1);
    model->noise = USUAL_NOISE;
    for (int axis = 0; axis < space->count; axis++) {
        if (space->parameters[axis].count > 1) {
            model->axes[model->axis_count] = axis;
            double reach = fmax(USUAL_REACH * (space->parameters[axis].count - 1), LEAST_USUAL_REACH);
            model->reaches[model->axis_count] = model->usual_reaches[model->axis_count] = reach;
            model->axis_count++;
        }
    }
    return model;
}

static double correlation(const Surrogate *model, const Point *a, const Point *b)
{
    double sum = 0, product = 1;
    for (int i = 0; i < model->axis_count; i++) {
        double gap = a->at[model->axes[i]] - b->at[model->axes[i]], reach = model->reaches[i];
        double alike = gap == 0 ? 1 : SMOOTHNESS * reach * reach / (reach * reach + gap * gap);
        sum += alike;
        product *= alike;
    }
    return ADDITIVE_SHARE * sum / model->axis_count + (1 - ADDITIVE_SHARE) * product;
}

static double dot(const double *a, const double *b, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Solves L v = k, where k is a point's correlation with the first `count` points. */
static void whiten(const Surrogate *model, const Point *point, int count, double *v)
{
    for (int i = 0; i < count; i++)
        v[i] = (correlation(model, point, &model->points[i]) - dot(model->factor[i], v, i)) / model->factor[i][i];
}

static void factorise_row(Surrogate *model, int i)
{
    double *row = model->factor[i];
    whiten(model, &model->points[i], i, row);
    row[i] = sqrt(fmax(1 + model->noise - dot(row, row, i), model->noise));
}

/* Factorises by Cholesky's method, and returns the log-likelihood of the targets, up to a constant. */
static double factorise(Surrogate *model)
{
    double log_determinant = 0;
    for (int i = 0; i < model->count; i++) {
        factorise_row(model, i);
        const double *row = model->factor[i];
        model->whitened[i] = (model->targets[i] - dot(row, model->whitened, i)) / row[i];
        log_determinant += 2 * log(row[i]);
    }
    model->variance = fmax(dot(model->whitened, model->whitened, model->count) / model->count, 1e-12);
    return -0.5 * (model->count * log(model->variance) + log_determinant);
}

static double log_prior(double value, double usual, double spread)
{
    return -0.5 * pow(log(value / usual) / spread, 2);
}

static double log_posterior(Surrogate *model)
{
    double sum = factorise(model) + log_prior(model->noise, USUAL_NOISE, 1.5);
    for (int i = 0; i < model->axis_count; i++)
        sum += log_prior(model->reaches[i], model->usual_reaches[i], 0.6);
    return sum;
}

/* Takes one step up or down in a hyperparameter, if that explains the trials better. */
static void adapt_one(Surrogate *model, double *value, double step, double *score)
{
    double old = *value, candidates[] = {old * step, old / step};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        *value = fmax(candidates[i], 1e-4);
        double new_score = log_posterior(model);
        if (new_score > *score) {
            *score = new_score;
            return;
        }
    }
    *value = old;
}

static void adapt_all(Surrogate *model)
{
    double score = log_posterior(model);
    adapt_one(model, &model->noise, 2, &score);
    for (int i = 0; i < model->axis_count; i++)
        adapt_one(model, &model->reaches[i], 1.5, &score);
}

static double cost_at(const GPtrArray *ranked, guint rank)
{
    return ((const Trial *)ranked->pdata[rank])->cost;
}

/* The logarithm keeps very slow trials from drowning the differences among good ones, whatever the costs' unit
 * and sign. A failure counts as the worst success. */
static void choose_targets(Surrogate *model, const GPtrArray *ranked)
{
    guint good = ranked->len;
    while (!isfinite(cost_at(ranked, good - 1)))
        good--;
    double best = cost_at(ranked, 0), spread = cost_at(ranked, good / 2) - best;
    double worst = fmax(cost_at(ranked, good - 1), best + fabs(best) / 2), mean = 0;
    if (spread <= 0)
        spread = worst > best ? worst - best : 1;

    model->count = MIN((int)ranked->len, CAPACITY);
    for (int i = 0; i < model->count; i++) {
        guint rank = i;
        if (ranked->len > CAPACITY && i > ALWAYS_KEPT)
            rank = ALWAYS_KEPT + (i - ALWAYS_KEPT) * (ranked->len - ALWAYS_KEPT) / (CAPACITY - ALWAYS_KEPT);
        model->points[i] = ((const Trial *)ranked->pdata[rank])->point;
        model->targets[i] = log1p(fmin((fmin(cost_at(ranked, rank), worst) - best) / spread, 20) / 4);
        mean += model->targets[i] / model->count;
    }
    double far_away = mean + PESSIMISM * (model->targets[model->count - 1] - mean);
    for (int i = 0; i < model->count; i++)
        model->targets[i] -= far_away;
}

static double predict(const Surrogate *model, const Point *point, double *deviation)
{
    double v[ROWS];
    whiten(model, point, model->count, v);
    *deviation = sqrt(model->variance * fmax(1 - dot(v, v, model->count), 1e-9));
    return dot(v, model->whitened, model->count);
}

void surrogate_fit(Surrogate *model, const GPtrArray *ranked, bool adapt)
{
    choose_targets(model, ranked);
    if (adapt)
        adapt_all(model);
    factorise(model);
    model->incumbent = INFINITY;
    for (int i = 0; i < MIN(model->count, 8); i++)
        model->incumbent = fmin(model->incumbent, surrogate_expect(model, &model->points[i]));
}

void surrogate_assume(Surrogate *model, const Point *point)
{
    g_assert(model->count < ROWS);
    model->incumbent = fmin(model->incumbent, surrogate_expect(model, point));
    model->points[model->count] = *point;
    factorise_row(model, model->count);
    model->whitened[model->count++] = 0;
}

double surrogate_expect(const Surrogate *model, const Point *point)
{
    double deviation;
    return predict(model, point, &deviation);
}

double surrogate_promise(const Surrogate *model, const Point *point, double boldness)
{
    double deviation, gain = model->incumbent - predict(model, point, &deviation);
    deviation *= boldness;
    double z = gain / deviation;
    return gain * 0.5 * erfc(-z / G_SQRT2) + deviation * exp(-0.5 * z * z) / sqrt(2 * G_PI);
}
