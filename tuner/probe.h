/* Two quick measurements that the machine's description lacks. */
#pragma once

#include "tuner/machine.h"

/* Bytes a second that `threads` threads move to and from memory, updating an array larger than the caches. */
double probe_bandwidth(const Machine *machine, int threads);
/* Cycles a second of one core. */
double probe_clock(void);
