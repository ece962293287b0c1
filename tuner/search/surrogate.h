/* A Gaussian-process model of the cost, which tells how promising an untried point is. */
#pragma once

#include "tuner/search/search.h"

typedef struct Surrogate Surrogate;

/* Makes a model that knows no trials yet. */
Surrogate *surrogate_new(const Space *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Surrogate, g_free)

/* Fits the model to trials, cheapest first, of which the first succeeded. With `adapt`, it also learns anew
 * how much each parameter matters and how noisy costs are, which takes some tens of fits. */
void surrogate_fit(Surrogate *model, const GPtrArray *ranked, bool adapt);

/* Until the next fit, takes a point to have been tried and to cost what was expected, so that points like it lose their
 * promise. There is room for SEARCH_MAX_BATCH of them. */
void surrogate_assume(Surrogate *model, const Point *point);

/* A number that grows with the cost that the model expects at a point. */
double surrogate_expect(const Surrogate *model, const Point *point);

/* The improvement on the best trial that the model expects at a point, were it `boldness` times as unsure. */
double surrogate_promise(const Surrogate *model, const Point *point, double boldness);
