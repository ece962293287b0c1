/* What distribution costs. Messages, bytes and points are counted by the runtime's own code; the times are a model. */
#pragma once

#include "tuner/ranks.h"

/* What the model assumes, in seconds, bytes and points. */
typedef struct {
    double latency, link_bandwidth; /* between two ranks */
    double memory_bandwidth;        /* of one rank */
    double rate, round_rate; /* of one rank's threads: with no neighbours, and with no time tile longer than a round */
} RankMachine;

/* Of the rank that takes longest over a round. */
typedef struct {
    int messages;
    double bytes;               /* that it sends */
    double work;                /* the points that it computes, as a multiple of an even share */
    double memory_bytes;        /* of its grids */
    double copying, waiting;    /* the seconds that it spends on its mail, and on what the interior does not hide */
    double seconds, efficiency; /* the round's time; and that of an even share with no neighbours, over it */
} RankCost;

RankCost rank_cost(const Problem *problem, const int *config, const RankMachine *machine);
