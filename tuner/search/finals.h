/* Re-times the best few and the start point in alternation, so that one lucky sample cannot pick the winner. */
#pragma once

#include "tuner/search/trials.h"

/* Settles `trials->best`, and sets the outcome's `cost`, `start_cost` and `retimed`. `start` may be NULL. */
void finals_decide(Trials *trials, Trial *start, SearchOutcome *outcome);
