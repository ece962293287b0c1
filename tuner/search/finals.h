/* Re-times the best trials and the start point in alternation, so that neither one lucky sample nor the machine's drift
 * can pick the winner. */
#pragma once

#include "tuner/search/trials.h"

/* Once the search has run out of time, gives back the part of the finals' time that they cannot use.
 * Says whether the search may go on. */
bool finals_return_spare_time(Trials *trials);

/* Settles `trials->best`, and sets the outcome's `cost`, `start_cost` and `retimed`. `start` may be NULL. */
void finals_decide(Trials *trials, Trial *start, SearchOutcome *outcome);
