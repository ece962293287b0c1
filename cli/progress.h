/* What a user sees of a running search, and how they end it early. */
#pragma once

#include "tuner/search/driver.h"

/* Starts as all zeros. */
typedef struct {
    bool shown, retiming;
    double shown_at, shown_cost;
} Progress;

/* Reports on standard error: a bar on a terminal; elsewhere a line for each new best and every ten seconds.
 * `best` puts the best so far into words, such as "4.2 GPoints/s", and is NULL while there is none. */
void progress_show(Progress *progress, const SearchProgress *state, const char *best);

/* Takes the bar off the terminal. */
void progress_finish(Progress *progress);

/* Returns a flag that SIGINT and SIGTERM set from now on. A second SIGINT ends the program at once. */
const volatile sig_atomic_t *catch_interrupts(void);
