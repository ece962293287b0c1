#include "tuner/search/surrogate.h"

#include <math.h>

/* A fit takes cubic time, so a long search is modelled by its best trials and a sample of the rest. */
enum { CAPACITY = 128, ALWAYS_KEPT = CAPACITY / 2 };

static const double USUAL_SCALE = 0.5, USUAL_NOISE = 0.02;

/* How much of the variance is a sum of effects of single parameters; the rest is their interaction. */
static const double ADDITIVE_SHARE = 0.3;

/* Even neighbouring values are not quite alike: a tile divides the domain, or a register block spills. */
static const double SMOOTHNESS = 0.95;

struct Surrogate {
    int axes[SPACE_MAX_PARAMETERS], spans[SPACE_MAX_PARAMETERS];
    int axis_count;
    double scales[SPACE_MAX_PARAMETERS]; /* the part of an axis over which costs stay alike */
    double noise;                        /* as a part of the variance */

    int count;
    const Point *points[CAPACITY];
    double targets[CAPACITY];          /* transformed costs, with mean zero */
    double factor[CAPACITY][CAPACITY]; /* L, where L L' is the points' correlation with noise added */
    double whitened[CAPACITY];         /* the solution of L w = targets */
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
            model->spans[model->axis_count] = space->parameters[axis].count - 1;
            model->scales[model->axis_count++] = USUAL_SCALE;
        }
    }
    return model;
}

static double correlation(const Surrogate *model, const Point *a, const Point *b)
{
    double sum = 0, product = 1;
    for (int i = 0; i < model->axis_count; i++) {
        double gap = a->at[model->axes[i]] - b->at[model->axes[i]], reach = model->scales[i] * model->spans[i];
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
        v[i] = (correlation(model, point, model->points[i]) - dot(model->factor[i], v, i)) / model->factor[i][i];
}

/* Factorises by Cholesky's method, and returns the log-likelihood of the targets, up to a constant. */
static double factorise(Surrogate *model)
{
    double log_determinant = 0;
    for (int i = 0; i < model->count; i++) {
        double *row = model->factor[i];
        whiten(model, model->points[i], i, row);
        row[i] = sqrt(fmax(1 + model->noise - dot(row, row, i), model->noise));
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
        sum += log_prior(model->scales[i], USUAL_SCALE, 0.8);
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
        adapt_one(model, &model->scales[i], 1.5, &score);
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
        model->points[i] = &((const Trial *)ranked->pdata[rank])->point;
        model->targets[i] = log1p(fmin((fmin(cost_at(ranked, rank), worst) - best) / spread, 20));
        mean += model->targets[i] / model->count;
    }
    for (int i = 0; i < model->count; i++)
        model->targets[i] -= mean;
}

static double predict(const Surrogate *model, const Point *point, double *deviation)
{
    double v[CAPACITY];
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
    for (int i = 0; i < MIN(model->count, 8); i++) {
        double deviation;
        model->incumbent = fmin(model->incumbent, predict(model, model->points[i], &deviation));
    }
}

double surrogate_promise(const Surrogate *model, const Point *point)
{
    double deviation, gain = model->incumbent - predict(model, point, &deviation);
    double z = gain / deviation;
    return gain * 0.5 * erfc(-z / G_SQRT2) + deviation * exp(-0.5 * z * z) / sqrt(2 * G_PI);
}
