/* --layout=auto: times layouts against separate arrays, under the tuned config. */
#pragma once

#include "cli/job.h"

#include <jansson.h>
#include <signal.h>

/* Gives the job's kernel the fastest layout that it could time and validate before the deadline. Adds each one's speed,
 * as a multiple of that of separate arrays, to the object `speeds`. Returns the winner's. */
double choose_layout(Job *job, double deadline, const volatile sig_atomic_t *stop, json_t *speeds);
