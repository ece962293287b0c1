/* How much each parameter of a search mattered. */
#pragma once

#include "tuner/report/history.h"

typedef struct {
    int parameter;
    int *values, count; /* that were tried, in ascending order */
    double share;       /* of the variance of the good trials' log costs that its value explains, from 0 to 1 */
} Influence;

/* An Influence for each parameter that took several values, with the largest share first. */
GPtrArray *rank_parameters(const History *history);
/* Where a trial's value is among `values`. */
int influence_place(const Influence *influence, const PastTrial *trial);
