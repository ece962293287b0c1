/* Chooses the trials that deserve to be timed again. */
#pragma once

#include "tuner/search/trials.h"

/* Returns a new array of up to `most` good trials, most deserving first: the best, then `start` unless it is NULL or
 * has failed, then the others. There must be a best trial. */
GPtrArray *contenders_choose(const Trials *trials, Trial *start, int most);
