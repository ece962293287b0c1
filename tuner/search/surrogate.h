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

/* The improvement on the best trial that the model expects at a point. */
double surrogate_promise(const Surrogate *model, const Point *point);
