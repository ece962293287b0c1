/* Trials of a kernel: requests to its harness, which keeps the grids allocated in a child process. */
#pragma once

#include "tuner/child.h"
#include "tuner/kernel_space.h"
#include "tuner/search/driver.h"

typedef struct {
    const Problem *problem;
    ChildServer *server;
    double seconds_per_step; /* of the fastest trial so far, or 0 */
    double kernel_seconds;   /* spent in running kernels so far */
} KernelTrials;

/* The search's callbacks, but for `progress`. Their data starts with a KernelTrials; a cost is seconds for each step.
 */
SearchCallbacks kernel_callbacks(KernelTrials *trials);
/* The steps that validating a config covers: a whole time tile, and the start of the next. */
long steps_to_validate(const Problem *problem, const int *config);
/* Asks the harness what its GPU has. */
bool ask_device(KernelTrials *trials, Gpu *gpu, double time_limit, GError **error);
/* Ends the harness, if there is one. */
void end_trials(KernelTrials *trials);
